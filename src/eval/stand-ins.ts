import { asText, type Json } from "../ports/json.js";
import type { Settings } from "../ports/settings.js";
import type { Invocation, Toolbox, ToolResult } from "../ports/tools.js";
import { asLines } from "../tools/cards/results.js";
import { type CardParts, cardPartsOf, undoOf } from "../tools/cards/traits.js";
import type { Tool } from "../tools/define-tool.js";
import { fromTool } from "../tools/definitions.js";
import { mergeMatching } from "../util/globs.js";
import type { StandIns } from "./cases.js";

type Preview = Awaited<ReturnType<Toolbox["preview"]>>;

const NO_PREVIEW: Preview = { text: "(The case stands in for this tool.)" };

/** What a case gives in place of a tool's own work. Undefined means that the real thing runs. */
export class StandInTools {
  /** The first that names a tool answers for it. */
  standIns: StandIns[] = [];
  /** By call. A step's stand-ins end with it, and that must not look as if the preview had changed. */
  readonly #previews = new Map<string, Preview | undefined>();

  constructor(
    private readonly settings: Settings,
    private readonly tools: Tool[],
  ) {}

  resultOf({ tool, args }: Invocation, isRead: boolean): ToolResult | undefined {
    const given = this.#givenFor(tool);
    if (given && "problem" in given) return { status: "failed", text: given.problem };
    if (isRead) return given && { status: "ok", text: asText(given.value) };
    const value = given?.value ?? "Done.";
    const text = asText(value);
    return { status: "ok", text, undo: undoOf(this.#cardOf(tool), args, value, text) };
  }

  previewOf({ tool, callId }: Invocation): Preview | undefined {
    const { preview } = this.#cardOf(tool);
    if (typeof preview === "object") {
      const given = this.#givenFor(preview.tool);
      if (given)
        this.#previews.set(callId, "problem" in given ? given : { text: asLines(asText(given.value)) });
    } else if (!this.#previews.has(callId)) {
      // A function is part of its tool, so it is stood in for along with it.
      this.#previews.set(callId, this.#givenFor(tool) && NO_PREVIEW);
    }
    return this.#previews.get(callId);
  }

  #givenFor(tool: string): { value: Json } | { problem: string } | undefined {
    const given = this.standIns.find(({ results, errors }) => results.has(tool) || errors.has(tool));
    const problem = given?.errors.get(tool);
    if (problem !== undefined) return { problem };
    return given && { value: given.results.get(tool) ?? "Done." };
  }

  #cardOf(name: string): CardParts {
    const own = this.tools.find((tool) => tool.name === name);
    return cardPartsOf((own && fromTool(own).card) ?? {}, mergeMatching(this.settings.tools, name));
  }
}
