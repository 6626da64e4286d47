import fc from "fast-check";
import { expect, it } from "vitest";
import { openCards } from "../../src/agent/approvals/open-cards.js";
import { keyOf } from "../../src/agent/approvals/state.js";
import { type Action, controlId, conversationIdOf } from "../../src/agent/ids.js";
import { advance } from "../../src/agent/runtime/advance.js";
import { newConversation } from "../../src/agent/runtime/conversation.js";
import type { Input, Proposal } from "../../src/agent/runtime/inputs.js";
import { nextTimer, pendingWork, type Work } from "../../src/agent/runtime/work.js";
import { parseSettings } from "../../src/config/settings.js";
import type { ModelMessage } from "../../src/ports/model.js";
import type { ToolResult, ToolTraits } from "../../src/ports/tools.js";

const place = { platform: "slack", workspace: "T1", channel: "C1", thread: "1.0", direct: false };
const address = { platform: "slack", channel: "C1", thread: "1.0" };
const conversationId = conversationIdOf(place);
const settings = parseSettings(`
tools:
  free: {approval: never}
  pair: {approval: {approvers: [U2, U3], quorum: 2}}`);
const TOOLS = ["read", "own", "free", "pair", "ask_user", "missing", "plan"];
const ARGS = { question: "?", options: ["a"] };
const PEOPLE = ["U1", "U2", "U3"];
const TEXTS = ["do it", "do it", "approve", "deny", "stop", "reset", "status"];
const ACTIONS: Action[] = ["approve", "approve", "approve", "deny", "ran", "again", "giveup", "o0"];
const EXPLAINED_ENDINGS = ["stopped", "crashed", "step_limit", "call_limit"];
const STATUSES: ToolResult["status"][] = ["ok", "ok", "failed", "unknown", "not_started", "rate_limited"];

function traits(tool: string): ToolTraits | undefined {
  if (tool === "missing") return undefined;
  const effect = ["read", "ask_user", "plan"].includes(tool) ? "read" : "write";
  return {
    effect,
    fingerprint: "",
    idempotent: false,
    secrets: [],
    approval: settings.tools.get(tool)?.approval ?? [],
  };
}

function expectResultsAfterCalls(messages: ModelMessage[]) {
  let open: string[] = [];
  for (const message of messages) {
    expect(message.role === "tool" ? message.callId : undefined).toBe(open.shift());
    if (message.role === "assistant") open = message.calls.map(({ id }) => id);
  }
  expect(open).toEqual([]);
}

/** Plays people, the model, the tools and the clock at random, and checks the promises after every input. */
class Simulation {
  conversation = newConversation();
  now = 0;
  events = 0;
  readonly controls = new Set<string>();
  /** Attempts that may have had an effect, by call. */
  readonly runs = new Map<string, number>();
  readonly reruns = new Map<string, number>();
  readonly proposed = new Set<string>();
  readonly audited: string[] = [];
  /** Requests that the model has not read, and whose senders have not been told why. */
  readonly unread = new Set<string>();
  readonly lateResults: Input[] = [];

  constructor(private readonly random: (below: number) => number) {}

  pick<Item>(items: Item[]): Item | undefined {
    return items[this.random(Math.max(items.length, 1))];
  }

  apply(...inputs: (Input | undefined)[]) {
    const before = JSON.stringify(this.conversation);
    const turnsBefore = this.conversation.turns;
    const world = { conversationId, now: this.now, settings, tools: { traits }, hasModel: true };
    const change = advance(
      this.conversation,
      inputs.filter((input) => input !== undefined),
      world,
    );
    expect(JSON.stringify(this.conversation)).toBe(before);
    this.conversation = JSON.parse(JSON.stringify(change.conversation));
    // A late result adds a second record to a call that had ended without one.
    const isLate = inputs.some((input) => input?.type === "resumed");
    for (const { callId } of change.audit) {
      if (!(isLate && this.audited.includes(callId))) this.audited.push(callId);
    }
    for (const { message, fields } of change.log) {
      if (message === "call" && fields.call) this.proposed.add(fields.call);
    }
    const halted = [
      ...change.conversation.turns.filter(({ ending }) => ending),
      ...change.events.flatMap((each) =>
        each.type === "turn" && EXPLAINED_ENDINGS.includes(each.code ?? "") ? each.turn : [],
      ),
    ];
    for (const turn of halted) this.markRead([turn, turnsBefore.find(({ id }) => id === turn.id)]);
    this.check();
  }

  markRead(holder: unknown) {
    const held = JSON.stringify(holder);
    for (const text of this.unread) if (held.includes(text)) this.unread.delete(text);
  }

  check() {
    const { turns, outbox } = this.conversation;
    const live = outbox.flatMap(({ key, content }) =>
      content && "controls" in content && content.controls.length > 0 ? [key] : [],
    );
    const cards = openCards(turns).map(({ interaction }) => interaction.id);
    expect(live.sort()).toEqual(
      openCards(turns)
        .map(({ interaction }) => keyOf(interaction))
        .sort(),
    );
    for (const id of cards) this.controls.add(id);
    for (const { calls } of turns) {
      const started = calls.findIndex(({ state }) => state === "started");
      const unfinished = calls.slice(0, Math.max(started, 0)).filter(({ state }) => state !== "done");
      // A plan's write waits only for its dependencies and for earlier writes.
      expect(unfinished.filter(({ effect }) => effect === "write" || !calls[started]?.stepId)).toEqual([]);
    }
    // Whatever is unfinished is being worked on, or has a timer.
    if (turns.length > 0) {
      expect(this.work().length > 0 || nextTimer(this.conversation, this.now) !== undefined).toBe(true);
    }
  }

  work(): Work[] {
    return pendingWork(this.conversation, this.now).filter(
      ({ type }) => type !== "show_working" && type !== "preview",
    );
  }

  person() {
    const id = this.pick(PEOPLE) ?? "";
    const person = { id, name: id, groups: [] };
    return { key: `e${this.events++}`, at: this.now, receivedAt: this.now, address, person, voters: [] };
  }

  step() {
    const roll = this.random(20);
    if (roll < 3) {
      const text = this.pick(TEXTS)?.replace("do it", `do it (${this.events})`) ?? "";
      if (text.startsWith("do it")) this.unread.add(text);
      this.apply({
        ...this.person(),
        type: "message",
        place,
        text,
        addressed: true,
        mentions: [],
        hasEarlier: false,
      });
    } else if (roll < 8) {
      this.click();
    } else if (roll === 8) {
      this.now += this.pick([1000, 1000, 1000, 25 * 3_600_000]) ?? 0;
      this.apply({ type: "resumed" }, this.lateResults.shift());
    } else {
      const work = this.pick(this.work());
      if (work) this.perform(work);
    }
  }

  click() {
    const interactionId = this.pick([...this.controls].slice(-3));
    const action = this.pick(ACTIONS);
    if (!interactionId || !action) return;
    const card = openCards(this.conversation.turns).find(
      ({ interaction }) => interaction.id === interactionId,
    );
    if (card?.interaction.kind === "unknown" && action === "again") {
      this.reruns.set(card.call.id, (this.reruns.get(card.call.id) ?? 0) + 1);
    }
    this.apply({
      ...this.person(),
      type: "click",
      controlId: controlId({ conversationId, interactionId, action }),
    });
  }

  perform(work: Work, settling = false) {
    if (work.type === "deliver") {
      this.apply({
        type: "delivered",
        key: work.message.key,
        version: work.message.version,
        ids: ["m"],
        shownAt: this.now,
      });
    } else if (work.type === "command") {
      this.apply({ type: "command_done", turnId: work.turn.id, markdown: "done" });
    } else if (work.type === "model") {
      this.markRead(work.turn.messages);
      expectResultsAfterCalls(work.turn.messages);
      const proposals = Array.from({ length: settling ? 0 : this.random(4) }, (_, index): Proposal => {
        const tool = this.pick(TOOLS) ?? "";
        return {
          requestId: `r${index}`,
          tool,
          ...(traits(tool) ? { args: tool === "plan" ? this.plan() : ARGS } : { problem: "no" }),
        };
      });
      const calls = proposals.map(({ requestId, tool }) => ({ id: requestId, name: tool, arguments: "{}" }));
      this.apply({
        type: "replied",
        turnId: work.turn.id,
        message: { role: "assistant", text: "hi", calls },
        proposals,
        modelMs: 1,
        notices: [],
      });
    } else if (work.type === "review") {
      const review = { totals: {}, repeats: [], isForCard: true };
      this.apply({ type: "call_reviewed", callId: work.call.id, round: work.call.round, review });
    } else if (work.type === "release") {
      this.apply({ type: "claims_released", callId: work.release.callId });
    } else if (work.type === "call") {
      this.runCall(work, settling ? "ok" : (this.pick(STATUSES) ?? "ok"));
    }
  }

  plan() {
    const steps = Array.from({ length: 1 + this.random(4) }, (_, index) => ({
      id: `s${this.random(2) * 4 + index}`,
      purpose: "A step",
      dependsOn: index > 0 && this.random(2) ? [`s${this.random(index)}`] : [],
      ...(this.random(5) && {
        tool: this.pick(TOOLS.slice(0, 5)) ?? "",
        ...(this.random(3) && { args: ARGS }),
      }),
    }));
    return { steps, abort: this.random(10) === 0 };
  }

  runCall({ turn, call }: Extract<Work, { type: "call" }>, status: ToolResult["status"]) {
    const finished = { type: "call_finished", callId: call.id, attemptId: call.attemptId } as const;
    if (call.effect === "read") {
      this.apply({ ...finished, result: { status: "ok", text: "" } });
    } else if (call.state === "ready") {
      const approvers = call.approvers.map(({ id }) => id).sort();
      if (call.tool === "own") expect(approvers).toEqual([turn.requester.id]);
      if (call.tool === "pair") expect(approvers).toEqual(["U2", "U3"]);
      if (turn.ending) expect(this.reruns.get(call.id)).toBeGreaterThan(0);
      this.apply({ type: "call_started", callId: call.id, attemptId: `a${this.events++}` });
    } else {
      const runs = (this.runs.get(call.id) ?? 0) + (status === "ok" || status === "unknown" ? 1 : 0);
      this.runs.set(call.id, runs);
      expect(runs).toBeLessThanOrEqual(1 + (this.reruns.get(call.id) ?? 0));
      if (status === "unknown") this.lateResults.push({ ...finished, result: { status: "ok", text: "" } });
      this.apply({ ...finished, result: { status, text: "" } });
    }
  }

  /** With people gone, time and the workers alone must finish everything. */
  settle() {
    for (let rounds = 0; rounds < 2000; rounds++) {
      const [work] = this.work();
      const timer = nextTimer(this.conversation, this.now);
      if (work) this.perform(work, true);
      else if (timer === undefined) return;
      else {
        this.now = timer;
        this.apply();
      }
    }
  }
}

it("keeps the promises whatever happens in whatever order, and always comes to rest", () => {
  let writes = 0;
  fc.assert(
    fc.property(fc.infiniteStream(fc.noBias(fc.nat())), (numbers) => {
      const simulation = new Simulation((below) => numbers.next().value % below);
      for (let steps = 0; steps < 150; steps++) simulation.step();
      simulation.settle();
      expect(simulation.conversation).toMatchObject({ turns: [], outbox: [], stepping: false });
      expect(simulation.audited.toSorted()).toEqual([...simulation.proposed].sort());
      expect(simulation.unread).toEqual(new Set());
      writes += simulation.runs.size;
    }),
    { seed: 4521, numRuns: Number(process.env.PROPERTY_RUNS ?? 40), endOnFailure: true },
  );
  expect(writes).toBeGreaterThan(50);
});
