import { type Finding, info, warning } from "../../ports/findings.js";
import type { DeclaredTool, Settings } from "../../ports/settings.js";
import type { ToolTraits } from "../../ports/tools.js";
import type { Definition } from "../../tools/definitions.js";

/** Arguments with which a call chooses where its request goes. */
const ADDRESS = /^(urls?|uri|endpoint|host(name)?|domain|webhook(_?url)?)$/i;

const isAdded = (tier: Definition["tier"]): boolean => tier === "team" || tier === "outside";

/** A team's own systems want a credential, so one that takes none is likely someone else's. */
function callsOpenSite(tool: DeclaredTool | undefined): boolean {
  if (tool?.action.kind !== "http") return false;
  const takesText = [...tool.parameters.values()].some((each) => each.type === "string" && !each.enum);
  return takesText && !JSON.stringify(tool.action).includes("${");
}

export function* checkGuard(
  { guard, declared }: Settings,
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
  const trusted = namesOf(({ trusted }, { tier, signsIn }) => trusted && isAdded(tier) && !signsIn);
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
      isAdded(tier) &&
      !/__(mcp_)?read_resource$/.test(spec.name) &&
      (Object.keys(spec.parameters.properties ?? {}).some((name) => ADDRESS.test(name)) ||
        callsOpenSite(declared.get(spec.name))),
  );
  if (unmarked) {
    yield warning(
      `These reads take an address, or pass text to a site that needs no token, and the guard lets them run unasked: ${unmarked}. ` +
        "Set sends: true under tools.NAME in errand.yaml if one can reach outsiders, or sends: false if not.",
    );
  }
}
