import { mayNeedApproval } from "../../agent/index.js";
import type { Invocation, Toolbox } from "../../ports/tools.js";
import type { Entry, Registry } from "../registry.js";
import { fillArguments } from "./templates.js";

/** What to run for a call's preview: the tool's own function, or the read that it names. Throws with why not. */
export async function previewCall(
  entry: Entry | undefined,
  invocation: Invocation,
  { registry, toolbox }: { registry: Registry; toolbox: Pick<Toolbox, "check"> },
): Promise<[Entry, Invocation]> {
  const preview = entry?.card.preview;
  if (!entry || !preview) throw new Error("the tool is not available at the moment");
  if (typeof preview === "function") {
    const run: Entry["run"] = async (same, signal) => ({ value: await preview(same, signal) });
    // The write's rate limits are not the preview's.
    return [{ ...entry, run, settings: {}, traits: { ...entry.traits, effect: "read" } }, invocation];
  }
  const { tool } = preview;
  const checked = await toolbox.check(
    tool,
    JSON.stringify(fillArguments(preview.args, invocation.args)),
    invocation,
  );
  const read = registry.find(tool, invocation);
  if (!read) throw new Error(`${tool} is not available here`);
  if ("problem" in checked) throw new Error(checked.problem);
  if (read.traits.effect !== "read")
    throw new Error(`${tool} is not marked as a read (tools.${tool}.effect)`);
  if (mayNeedApproval(read.traits, checked.args)) throw new Error(`${tool} needs approval itself`);
  return [read, { ...invocation, tool, args: checked.args }];
}
