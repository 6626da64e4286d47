import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rulesOf } from "../../agent/approvals/policy.js";
import { Attachments } from "../../agent/turn/attachments.js";
import { openBackend } from "../../app/open-backend.js";
import { openKnowledge } from "../../knowledge/index.js";
import { type Finding, info, warning } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import type { ApprovalRule, Settings } from "../../ports/settings.js";
import type { ToolTraits } from "../../ports/tools.js";
import { loadSkills } from "../../skills/index.js";
import { builtinTools } from "../../tools/builtin/index.js";
import type { Tool } from "../../tools/define-tool.js";
import { type Definition, fromSchemaTool, fromTool } from "../../tools/definitions.js";
import type { SchemaTool } from "../../tools/source.js";
import { createToolbox } from "../../tools/toolbox.js";
import { matchesGlob, mergeMatching } from "../../util/globs.js";
import { checkCallValues, checkConditions, checkRuleOrder } from "./arguments.js";
import { cardOf, checkCards } from "./cards.js";
import { type Explanations, explain } from "./explanations.js";
import { checkGuard } from "./guard.js";
import { describeRules, isMetByApiToken, isSelfApproved } from "./policies.js";

/** They are offered only where there is an admin to approve them. */
const ADMINS_TOOLS = ["save_document", "remove_document"];

export interface ToolFinding extends Finding {
  tool?: { name: string; effect: ToolTraits["effect"]; approval: ApprovalRule[]; explained: Explanations };
}

interface Inventory {
  settings: Settings;
  tools: Tool[];
  mcpTools: SchemaTool[];
  /** False if a server did not answer, so that some tools are unknown. */
  isComplete: boolean;
  log: Log;
}

export async function* checkTools(inventory: Inventory): AsyncGenerator<ToolFinding> {
  const { settings, isComplete } = inventory;
  const { definitions, traitsOf } = await takeStock(inventory);
  // Errand's own bookkeeping is listed only where the settings name it.
  const named = [...settings.tools.keys()].filter((key) => !/\*|__/.test(key));
  const names = [...definitions.map(({ spec }) => spec.name), ...named];
  const known = new Map(names.map((name) => [name, traitsOf(name)]));
  const isInUse = (name: string): boolean => settings.admins.length > 0 || !ADMINS_TOOLS.includes(name);
  const listed = [...known].flatMap(([name, traits]) =>
    traits && isInUse(name) ? { name, effect: traits.effect, approval: rulesOf(traits) } : [],
  );
  const width = Math.max(...listed.map(({ name }) => name.length));
  for (const { name, effect, approval } of listed) {
    const waiver = known.get(name)?.isWaived ? ", with exceptions" : "";
    const definition = definitions.find(({ spec }) => spec.name === name);
    const explained = explain(definition ? cardOf(definition, settings) : {}, approval);
    const lines = [
      `${name.padEnd(width)}  ${effect.padEnd(5)}  ${describeRules(approval)}${waiver}`,
      ...Object.entries(explained).map(([key, text]) => `  ${`${key}:`.padEnd(8)} ${text}`),
    ];
    yield { ...info(lines.join("\n")), tool: { name, effect, approval, explained } };
  }

  const writes = listed.filter(({ effect }) => effect === "write");
  const namesOf = (tools: { name: string }[]): string => tools.map(({ name }) => name).join(", ");
  const selfApproved = namesOf(writes.filter(({ approval }) => approval.some(isSelfApproved)));
  if (selfApproved) {
    yield warning(
      `Anyone who can talk to the bot can approve their own call to ${selfApproved}. Where that is too much, ` +
        "set approvers or allowSelf: false under tools.NAME.approval in errand.yaml.",
    );
  }
  const metByToken = namesOf(writes.filter(({ approval }) => approval.some(isMetByApiToken)));
  if (settings.http.api && metByToken) {
    yield warning(
      `Whoever holds ERRAND_API_TOKEN can approve ${metByToken} alone, under any names. Where that is too much, ` +
        "name Slack or Discord approvers and give the policy a channel.",
    );
  }
  // Only the operator's own rules: a built-in tool's are harmless.
  const mayGoUnasked = ({ name }: { name: string }): boolean =>
    mergeMatching(settings.tools, name).approval?.some(({ policy }) => policy === "never") ?? false;
  const unapproved = namesOf(writes.filter(mayGoUnasked));
  if (unapproved) {
    yield warning(
      `These writes can run with no approval: ${unapproved}. If that is not meant, take "never" out of their rules in errand.yaml.`,
    );
  }

  yield* checkGuard(settings, definitions, traitsOf);
  yield* checkConditions(settings, definitions);
  yield* checkRuleOrder(settings);
  yield* checkCards(definitions, { settings, traitsOf, isComplete });
  yield* checkCallValues(settings);
  for (const key of isComplete ? settings.tools.keys() : []) {
    if ([...known.keys()].some((name) => matchesGlob(key, name))) continue;
    yield warning(
      `tools.${key} matches no tool, so its settings apply to nothing. Correct it in errand.yaml.`,
    );
  }
}

/** From a real toolbox, whose store and index are in a folder of their own. A disabled tool has no traits. */
async function takeStock({
  settings,
  tools,
  mcpTools,
  log,
}: Inventory): Promise<{ definitions: Definition[]; traitsOf(name: string): ToolTraits | undefined }> {
  const folder = mkdtempSync(join(tmpdir(), "errand-doctor-"));
  const { store, close } = await openBackend({ folder, redisUrl: undefined, user: "bot", log });
  const knowledge = openKnowledge({ folder, settings, log });
  try {
    const builtins = builtinTools({
      settings,
      store,
      knowledge,
      adapters: [],
      attachments: new Attachments([], store),
      skills: [],
      readSkillFile: loadSkills(folder, log).readFile,
      post: () => Promise.reject(new Error("No tool is run here.")),
    });
    const source = { tools: () => mcpTools, isPending: () => false, tried: async () => {}, status: () => [] };
    const toolbox = createToolbox({ tools, builtins, source, settings, store, log });
    const definitions = [...tools.map(fromTool), ...mcpTools.map(fromSchemaTool), ...builtins];
    return { definitions, traitsOf: toolbox.traits };
  } finally {
    await knowledge.close();
    await close();
    rmSync(folder, { recursive: true, force: true });
  }
}
