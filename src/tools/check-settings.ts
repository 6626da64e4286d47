import { setupError } from "../config/problems.js";
import type { Settings } from "../ports/settings.js";
import { mergeMatching } from "../util/globs.js";
import { cardFaults } from "./checks/cards.js";
import type { Catalogue } from "./checks/links.js";
import { conditionFault, totalChecks } from "./checks/rules.js";
import { mayHold } from "./checks/schemas.js";
import type { Definition } from "./definitions.js";

/** A misspelt name would quietly leave a tool without a safeguard that was meant for it. Throws for all faults. */
export function checkSettings(
  definitions: Definition[],
  settings: Settings,
  traitsOf: Catalogue["traitsOf"],
): void {
  const problems = [
    ...entryProblems(definitions, settings),
    ...definitions
      .filter(({ spec }) => traitsOf(spec.name))
      .flatMap((definition) => safeguardProblems(definition, { settings, traitsOf, isComplete: false })),
  ];
  if (problems.length > 0) throw setupError(problems);
}

function* entryProblems(definitions: Definition[], settings: Settings): Generator<string> {
  for (const [key, { approval = [], secrets = [] }] of settings.tools) {
    // `server__tool` names belong to outside servers, whose tools come and go.
    if (key.includes("*") || key.includes("__")) continue;
    const place = `errand.yaml: tools.${key}`;
    const validated = definitions.find(({ spec }) => spec.name === key)?.validated();
    if (!validated) {
      const names = definitions.map(({ spec }) => spec.name).join(", ");
      yield `${place}: there is no such tool. Use one of ${names}, or remove the entry.`;
      continue;
    }
    for (const condition of approval.flatMap(({ when }) => when)) {
      const fault = conditionFault(condition, validated);
      if (fault)
        yield `${place}.approval: "when" tests ${condition.path.join(".")}, but ${fault}. Correct it.`;
    }
    const stray = secrets.find((name) => !mayHold(validated, name));
    if (stray) yield `${place}.secrets: ${key} has no argument named ${stray}. Correct it, or remove it.`;
  }
}

/** Of the tool's totals and cards: as set under its exact name, and as its author left them. */
function safeguardProblems(definition: Definition, catalogue: Catalogue): string[] {
  const { name } = definition.spec;
  const { tools, declared } = catalogue.settings;
  const named = tools.get(name) ?? {};
  const overriding = mergeMatching(tools, name);
  const placeOf = (key: string): string =>
    declared.get(name)?.locate([key]) ?? `errand.yaml: tools.${name}.${key}`;
  const totals = totalChecks(named.approval ?? []).flatMap((check) => check(definition.validated()) ?? []);
  return [
    ...[...new Set(totals)].map((fault) => `${placeOf("approval")}: ${fault}`),
    ...cardFaults(named, definition, catalogue).map(({ key, message }) => `${placeOf(key)} ${message}`),
    ...cardFaults(definition.card ?? {}, definition, catalogue)
      .filter(({ key }) => overriding[key] === undefined)
      .map(({ key, message }) => `In the code of the tool "${name}", ${key} ${message}`),
  ];
}
