import { CALL_VALUES_ADVICE, fieldsOf } from "../../config/declared/declaration.js";
import { CALL_VALUES } from "../../config/declared/template.js";
import { canMatch } from "../../config/rule-coverage.js";
import { type Finding, warning } from "../../ports/findings.js";
import type { Settings } from "../../ports/settings.js";
import { conditionFault, totalChecks } from "../../tools/checks/rules.js";
import type { Definition } from "../../tools/definitions.js";
import { matchesGlob } from "../../util/globs.js";

/** Finds rules that no call can meet as written. A bot cannot stop for them, as servers' tools come and go. */
export function* checkConditions(settings: Settings, definitions: Definition[]): Generator<Finding> {
  for (const [key, { approval = [] }] of settings.tools) {
    const matching = definitions.filter(({ spec }) => matchesGlob(key, spec.name));
    for (const condition of approval.flatMap(({ when }) => when)) {
      const faults = matching.map(({ validated }) => conditionFault(condition, validated()));
      if (faults.length === 0 || faults.includes(undefined)) continue;
      yield warning(
        `tools.${key}.approval tests ${condition.path.join(".")}, but ${faults[0]}. ` +
          "Calls may get past that rule, so correct its when in errand.yaml.",
      );
    }
    for (const check of totalChecks(approval)) {
      const faults = matching.map(({ validated }) => check(validated()));
      if (faults.length > 0 && !faults.includes(undefined))
        yield warning(`tools.${key}.approval: ${faults[0]}`);
    }
  }
}

/** The first rule that matches decides, so a total does not hold back what an earlier rule lets through. */
export function* checkRuleOrder({ tools }: Settings): Generator<Finding> {
  for (const [key, { approval = [] }] of tools) {
    for (const [index, { when, whenTotal, policy }] of approval.entries()) {
      const earlier = approval
        .slice(0, index)
        .findIndex((rule) => rule.policy === "never" && !rule.whenTotal && canMatch([...rule.when, ...when]));
      if (!whenTotal || policy === "never" || earlier === -1) continue;
      yield warning(
        `In tools.${key}.approval, calls that match rule ${earlier + 1} run unasked however high the total ` +
          `of rule ${index + 1} is. If that is not meant, put the total first.`,
      );
    }
  }
}

/** A misspelt `{call.id}` is sent as text, and so would give every call the same key. */
export function* checkCallValues({ declared }: Settings): Generator<Finding> {
  for (const { action, locate } of declared.values()) {
    for (const { key, template } of fieldsOf(action)) {
      const stray = template
        .match(/\{(call|requester)\.[\w.-]+\}/gi)
        ?.find((mark) => !CALL_VALUES.has(mark.slice(1, -1)));
      if (stray) yield warning(`${locate(key)} sends ${stray} as that very text. ${CALL_VALUES_ADVICE}`);
    }
  }
}
