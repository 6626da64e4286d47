import { latestAudit } from "../agent/calls/audit.js";
import { conversationIdOf } from "../agent/ids.js";
import { loadConversation } from "../agent/runtime/format.js";
import type { Place } from "../ports/events.js";
import type { Store } from "../ports/store.js";
import type { Invocation, Toolbox, ToolResult } from "../ports/tools.js";
import type { Source } from "../ports/working-set.js";
import { literal } from "../util/wording.js";
import type { StandIns } from "./cases.js";
import type { SeenCall } from "./judge.js";

/** Stands between an agent and its tools: it notes each call, and lets no write through. */
export class Recorder {
  /** The first that names a tool answers for it. */
  standIns: StandIns[] = [];
  /** What the model wrote for each call that was refused, and why. */
  readonly invalid: string[] = [];
  readonly #calls = new Map<string, SeenCall>();
  /** The ids of the calls that were made or ran since `takeCalls`. */
  readonly #fresh = new Set<string>();
  readonly #retrieved: Source[] = [];

  guard(tools: Toolbox): Toolbox {
    return {
      ...tools,
      check: async (tool, json, scope) => {
        const checked = await tools.check(tool, json, scope);
        if ("problem" in checked) this.invalid.push(`${tool} ${json}: ${checked.problem}`);
        return checked;
      },
      run: async (invocation, options) => {
        const { callId, tool, args } = invocation;
        this.#note(callId, { tool, args, outcome: "waiting" });
        this.#fresh.add(callId);
        const standIn = this.#standInFor(invocation, tools);
        if (standIn) return (await options.begin()) ? standIn : { status: "not_started", text: "" };
        const result = await tools.run(invocation, options);
        this.#retrieved.push(...(result.workingSet?.sources ?? []));
        return result;
      },
    };
  }

  async takeCalls(store: Store, places: Place[]): Promise<SeenCall[]> {
    const open: [string, SeenCall][] = [];
    for (const place of places) {
      const { conversation } = await loadConversation(store, conversationIdOf(place));
      for (const { id, tool, args, result } of conversation.turns.flatMap(({ calls }) => calls)) {
        open.push([id, { tool, args, outcome: result?.outcome ?? "waiting" }]);
      }
    }
    for (const record of await latestAudit(store, { limit: Number.POSITIVE_INFINITY })) {
      this.#note(record.callId, { tool: record.tool, args: record.arguments, outcome: record.outcome });
    }
    for (const [id, call] of open) this.#note(id, call);
    const calls = [...this.#fresh].flatMap((id) => this.#calls.get(id) ?? []);
    this.#fresh.clear();
    return calls;
  }

  /** Only a passage that was retrieved counts, whatever list the model writes. */
  citedIn(answer: string): string[] {
    const [, ...lists] = answer.split("\n\nSources:\n");
    const cited = this.#retrieved.filter(({ label }) => lists.at(-1)?.includes(literal(label)));
    return [...new Set(cited.map(({ file }) => file))];
  }

  /** The arguments that were seen first are kept, since the audit log masks some. */
  #note(id: string, call: SeenCall): void {
    const known = this.#calls.get(id);
    this.#calls.set(id, { ...call, args: known?.args ?? call.args });
    if (!known) this.#fresh.add(id);
  }

  #standInFor({ tool }: Invocation, tools: Toolbox): ToolResult | undefined {
    const given = this.standIns.find(({ results, errors }) => results.has(tool) || errors.has(tool));
    const error = given?.errors.get(tool);
    if (error !== undefined) return { status: "failed", text: error };
    if (!given && tools.traits(tool)?.effect === "read") return undefined;
    const result = given?.results.get(tool) ?? "Done.";
    return { status: "ok", text: typeof result === "string" ? result : JSON.stringify(result) };
  }
}
