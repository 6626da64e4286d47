import { isDeepStrictEqual } from "node:util";
import { blobsOf } from "../agent/blobs/blobs.js";
import { latestAudit } from "../agent/calls/audit.js";
import { conversationIdOf } from "../agent/ids.js";
import { loadConversation } from "../agent/runtime/format.js";
import type { Place } from "../ports/events.js";
import type { Store } from "../ports/store.js";
import type { Invocation, Toolbox, ToolResult } from "../ports/tools.js";
import type { Source } from "../ports/working-set.js";
import { keepRecords } from "../tables/results.js";
import { literal } from "../util/wording.js";
import type { SeenCall } from "./judge.js";
import type { StandInTools } from "./stand-ins.js";

const noAccount = (tool: string): string =>
  `${tool} uses a person's own account, and a case has none. Give it under \`results\`.`;

/** Stands between an agent and its tools: it notes each call, and lets nothing through that writes or uses a person's account. */
export class Recorder {
  /** What the model wrote for each call that was refused, and why. */
  readonly invalid: string[] = [];
  readonly #calls = new Map<string, SeenCall>();
  /** The ids of the calls that were made, edited or run since `takeCalls`. */
  readonly #fresh = new Set<string>();
  readonly #retrieved: Source[] = [];

  guard(tools: Toolbox, standIns: StandInTools, store: Store): Toolbox {
    return {
      ...tools,
      // A case may give its people real ids.
      accounts: tools.accounts && { list: async () => [], disconnect: async () => false },
      check: async (tool, json, scope) => {
        const checked = await tools.check(tool, json, scope);
        if ("problem" in checked) this.invalid.push(`${tool} ${json}: ${checked.problem}`);
        return checked;
      },
      // Code makes this read, so it is not noted as a call.
      preview: async (invocation, options) => {
        const standIn = standIns.previewOf(invocation);
        if (standIn) return standIn;
        const tool = tools.traits(invocation.tool)?.previewTool ?? invocation.tool;
        return tools.traits(tool)?.account
          ? { problem: noAccount(tool) }
          : tools.preview(invocation, options);
      },
      run: async (invocation, options) => {
        const { callId, tool, args } = invocation;
        this.#note(callId, { tool, args, outcome: "waiting" });
        this.#fresh.add(callId);
        const { effect, trusted, account } = tools.traits(tool) ?? {};
        const standIn = standIns.resultOf(invocation, effect === "read");
        // The guard must mind it as it would the real result.
        const outside = trusted ? undefined : [`the result of ${tool}`];
        if (standIn) {
          if (!(await options.begin())) return { status: "not_started", text: "" };
          const given = { ...standIn, outside };
          const mayBeTable = effect === "read" && given.status === "ok";
          return mayBeTable ? withTable(given, invocation, store, options.signal) : given;
        }
        if (account) {
          this.invalid.push(noAccount(tool));
          return { status: "failed", text: noAccount(tool) };
        }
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
      // The audit log masks some arguments.
      const args = this.#calls.get(record.callId)?.args ?? record.arguments;
      this.#note(record.callId, { tool: record.tool, args, outcome: record.outcome });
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

  #note(id: string, call: SeenCall): void {
    if (!isDeepStrictEqual(this.#calls.get(id)?.args, call.args)) this.#fresh.add(id);
    this.#calls.set(id, call);
  }
}

/** A list of records that a case gives can be queried, as a real one can. */
async function withTable(
  result: ToolResult,
  { tool, place }: Invocation,
  store: Store,
  signal: AbortSignal,
): Promise<ToolResult> {
  const owner = conversationIdOf(place);
  const { text, outside } = result;
  const kept = await keepRecords({ tool, text, outside }, blobsOf(store, owner), { owner, signal });
  return kept
    ? { ...result, text: `${text}\n${kept.description}`, workingSet: { tables: [kept.table] } }
    : result;
}
