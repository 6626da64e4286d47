import { type Finding, warning } from "../../ports/findings.js";
import type { Settings } from "../../ports/settings.js";
import { conditionFault } from "../../tools/check-settings.js";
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
  }
}
