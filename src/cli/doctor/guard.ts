import { type Finding, info, warning } from "../../ports/findings.js";
import type { Settings } from "../../ports/settings.js";
import type { ToolTraits } from "../../ports/tools.js";
import type { Definition } from "../../tools/definitions.js";

/** Arguments with which a call chooses where its request goes. */
const ADDRESS = /^(urls?|uri|endpoint|host(name)?|domain|webhook(_?url)?)$/i;

export function* checkGuard(
  { guard }: Settings,
  definitions: Definition[],
  traitsOf: (name: string) => ToolTraits | undefined,
): Generator<Finding> {
  const namesOf = (test: (traits: ToolTraits, definition: Definition) => unknown): string =>
    definitions
      .filter((definition) => {
        const traits = traitsOf(definition.spec.name);
        return traits && test(traits, definition);
      })
      .map(({ spec }) => spec.name)
      .join(", ");
  if (!guard) {
    yield info(
      "The guard is off, so text in a page, a file or a tool's result can lead the model to any call that needs no approval. " +
        "guard: true in errand.yaml makes such calls ask first.",
    );
    return;
  }
  const trusted = namesOf(({ trusted }, { tier, signsIn }) => trusted && tier !== "builtin" && !signsIn);
  const sends = namesOf(({ sends, effect }) => sends && effect === "read");
  yield info(
    [
      "The guard is on: once a request holds outside text, writes, saved facts and reads that send ask first.",
      `trusted (results are not outside text): ${trusted || "none of your tools"}`,
      `sends (arguments reach outsiders): ${sends || "no tool"}`,
    ].join("\n"),
  );
  const unmarked = namesOf(
    ({ effect, sends }, { spec, tier }) =>
      effect === "read" &&
      sends === undefined &&
      tier !== "builtin" &&
      !/__(mcp_)?read_resource$/.test(spec.name) &&
      Object.keys(spec.parameters.properties ?? {}).some((name) => ADDRESS.test(name)),
  );
  if (unmarked) {
    yield warning(
      `These reads take an address, and the guard lets them run unasked: ${unmarked}. ` +
        "Set sends: true under tools.NAME in errand.yaml if one can reach outsiders, or sends: false if not.",
    );
  }
}
