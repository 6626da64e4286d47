import { setTimeout as sleep } from "node:timers/promises";
import { conversationIdOf } from "../../src/agent/ids.js";
import type { PlatformEvent } from "../../src/ports/events.js";
import type { Model, ModelReply } from "../../src/ports/model.js";
import type { Store } from "../../src/ports/store.js";
import { lookupTool, refundTool } from "../support/tools.js";
import { Platform } from "./platform.js";
import { Worker } from "./worker.js";

let orders = 0;

const callsFor = (order: number) =>
  [
    ["lookup", { order }],
    ["ask_user", { question: "Full or partial?", options: ["Full", "Partial"] }],
    ["refund", { order, amount: 80 }],
  ] as const;

/** Like a real model, it words each try differently, so a reply pieced together from two would show. */
export const answerOf = (take: number) => [1, 2, 3, 4].map((line) => `Take ${take}, line ${line}, whole.`);

/** A read, a question, an approval, a write and a streamed answer in four parts. */
export class Story {
  readonly platform = new Platform();
  readonly id = conversationIdOf(this.platform.place);
  /** Its own, or each story's card would warn of the others' refunds. */
  readonly order = ++orders;
  readonly lookup = lookupTool();
  readonly refund = refundTool();
  /** How often the model was asked for each of its four replies. */
  readonly modelCalls = [0, 0, 0, 0];
  readonly first: Worker;
  /** Like a platform, the story sends an event again until it is acknowledged. */
  #unacknowledged: PlatformEvent | undefined = this.platform.message("refund my order");

  constructor(
    private readonly store: Store,
    readonly haltAt?: string,
  ) {
    this.first = this.#hire(true, haltAt);
  }

  /** Another worker, which steps the conversation at once only if a sweep has found it due. */
  async takeOver(due: string[]) {
    const worker = this.#hire(false);
    if (due.includes(this.id)) await worker.step(this.id);
    return worker;
  }

  /** Presses buttons until there are none, or the worker halts. Given `until`, stops at that button. */
  async play(worker: Worker, until?: string) {
    while (!worker.isHalted) {
      const event = this.#unacknowledged ?? this.#nextClick(until);
      if (!event) break;
      this.#unacknowledged = event;
      await worker.unlessHalted(worker.intake.accept(event));
      if (worker.isHalted) break;
      this.#unacknowledged = undefined;
      await worker.step(this.id);
    }
  }

  #nextClick(until: string | undefined) {
    const { buttons } = this.platform;
    if (buttons.some(({ label }) => label === until)) return undefined;
    const wanted = ["Full", "Approve", this.refund.runs.length > 0 ? "It ran" : "Run again"];
    const button = buttons.find(({ label }) => wanted.includes(label));
    return button && this.platform.click(button);
  }

  #hire(streams: boolean, haltAt?: string) {
    const complete: Model["complete"] = async ({ messages }, { onText }) => {
      const step = messages.filter(({ role }) => role === "assistant").length;
      const take = ++this.modelCalls[step];
      const [name, args] = callsFor(this.order)[step] ?? [];
      if (name) return reply("", [{ id: `call${step}`, name, arguments: JSON.stringify(args) }]);
      const text = answerOf(take).join("\n");
      if (streams) await this.#stream(text, onText, worker);
      return reply(text, []);
    };
    const { store, platform, lookup, refund } = this;
    const worker = new Worker(
      { store, adapter: platform.adapter, model: { name: "scripted", complete }, tools: [lookup, refund] },
      haltAt,
    );
    return worker;
  }

  /** Pauses within the first line and within the second, each time until the preview has caught up. */
  async #stream(text: string, onText: ((delta: string) => void) | undefined, worker: Worker) {
    let sent = 0;
    for (const [part, end] of [text.indexOf("line 1"), text.indexOf("line 2")].entries()) {
      onText?.(text.slice(sent, end));
      sent = end;
      while (!worker.isHalted && !worker.stored.has(`letter r3 part ${part + 1}`)) await sleep(20);
    }
  }
}

export function reply(text: string, calls: ModelReply["message"]["calls"] = []): ModelReply {
  return { message: { role: "assistant", text, calls }, truncated: false };
}
