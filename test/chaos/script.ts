import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Asked } from "../support/openai/types.js";
import { Random } from "./random.js";

/** Above this amount a refund needs two leads. Up to it, the requester approves. */
export const LEADS_ABOVE = 100;
const STREAM_CHUNKS = 10;
const CHUNK_MS = 300;

/** How one conversation is to go. */
export interface Plan {
  order: number;
  platform: "slack" | "discord";
  direct: boolean;
  amount: number;
  asksFirst: boolean;
  denied: boolean;
  /** Lines in the answer. More than one are streamed slowly, and the most fill several messages. */
  lines: number;
  repeatsEvents: boolean;
  clicksTwice: boolean;
  hasMeddler: boolean;
  modelMs: number;
}

export function planOf(seed: number, order: number): Plan {
  const random = new Random(seed, `order ${order}`);
  const direct = random.percent(25);
  return {
    order,
    platform: order % 4 < 2 ? "slack" : "discord",
    direct,
    amount: random.between(1, LEADS_ABOVE) + (!direct && random.percent(30) ? LEADS_ABOVE : 0),
    asksFirst: random.percent(30),
    denied: random.percent(15),
    lines: random.pick([1, 1, 1, 1, 1, 1, 1, 10, 10, 200]),
    repeatsEvents: random.percent(25),
    clicksTwice: random.percent(25),
    hasMeddler: !direct && random.percent(30),
    modelMs: random.between(100, 600),
  };
}

/** No line is like another, so the checker can tell a missing one from a doubled one. */
export function answerLines({ order, lines }: Pick<Plan, "order" | "lines">, refunded: boolean) {
  const outcome = refunded ? "was refunded" : "was not refunded";
  return Array.from(
    { length: lines },
    (_, index) => `Order ${order} ${outcome}, says line ${index + 1} of this answer to the request.`,
  );
}

/** Earlier messages may quote the channel's other requests. */
export function orderIn({ messages }: Asked) {
  const request = messages.findLast(({ role }) => role === "user")?.text ?? "";
  return Number([...request.matchAll(/refund order (\d+)/g)].at(-1)?.[1]);
}

/** The model: it looks up, may ask, refunds, and then reports what the last result told it. */
export async function respond(plan: Plan, { messages, signal }: Asked): Promise<Answer> {
  const { order, amount } = plan;
  const calls = [
    { name: "lookup", args: { order } },
    ...(plan.asksFirst
      ? [{ name: "ask_user", args: { question: "Card or credit?", options: ["Card", "Credit"] } }]
      : []),
    { name: "refund", args: { order, amount } },
  ];
  const results = messages.filter(({ role }) => role === "tool");
  await sleep(plan.modelMs);
  if (results.length < calls.length) return { calls: [calls[results.length]] };
  const refunded = /Paid out|confirmed that it ran/.test(results.at(-1)?.text ?? "");
  const text = answerLines(plan, refunded).join("\n");
  return { text: plan.lines > 1 ? slowly(text, signal) : text };
}

async function* slowly(text: string, signal: AbortSignal) {
  const size = Math.ceil(text.length / STREAM_CHUNKS);
  for (let start = 0; start < text.length && !signal.aborted; start += size) {
    yield text.slice(start, start + size);
    await sleep(CHUNK_MS);
  }
}
