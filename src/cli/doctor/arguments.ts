import { type Finding, warning } from "../../adapters/findings.js";
import type { ToolSpec } from "../../agent/ports/model.js";
import type { Settings } from "../../agent/ports/settings.js";
import { matchesGlob } from "../../agent/rules/globs.js";
import { conditionFault } from "../../tools/check-settings.js";

/** Finds rules that no call can meet as written. A bot cannot stop for them, as servers' tools come and go. */
export function* checkConditions(settings: Settings, specs: ToolSpec[]): Generator<Finding> {
  for (const [key, { approval = [] }] of settings.tools) {
    const matching = specs.filter(({ name }) => matchesGlob(key, name));
    for (const condition of approval.flatMap(({ when }) => when)) {
      const faults = matching.map(({ parameters }) => conditionFault(condition, parameters));
      if (faults.length === 0 || faults.includes(undefined)) continue;
      yield warning(
        `tools.${key}.approval tests ${condition.path.join(".")}, but ${faults[0]}. ` +
          "Calls may get past that rule, so correct its when in errand.yaml.",
      );
    }
  }
}
