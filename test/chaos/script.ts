import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Asked } from "../support/openai/types.js";
import { BAND } from "./policies.js";
import { Random } from "./random.js";

const STREAM_CHUNKS = 10;
const CHUNK_MS = 300;
const REQUEST = /refund order (\d+) with (\d+)/g;
const NOTHING_TO_DO = "Noted.";
export const STILL_WAITS = "Your earlier request still waits.";

/** How one conversation is to go. */
export interface Plan {
  order: number;
  platform: "slack" | "discord";
  direct: boolean;
  amount: number;
  /** The requester changes the amount to this once they see the card. */
  correctedAmount?: number;
  asksFirst: boolean;
  denied: boolean;
  /** Lines in the answer. More than one are streamed slowly, and the most fill several messages. */
  lines: number;
  repeatsEvents: boolean;
  clicksTwice: boolean;
  hasMeddler: boolean;
  typesVotes: boolean;
  /** Typed while the platform is still posting the card. */
  earlyVote?: "approve" | "deny";
  modelMs: number;
}

export function planOf(seed: number, order: number): Plan {
  const random = new Random(seed, `order ${order}`);
  const direct = random.percent(25);
  const amount = random.between(2, BAND) + BAND * (direct ? 0 : random.pick([0, 0, 0, 1, 2, 3]));
  return {
    order,
    platform: order % 4 < 2 ? "slack" : "discord",
    direct,
    amount,
    // A new message withdraws only a card that is the requester's alone.
    correctedAmount: amount < BAND && random.percent(25) ? amount - 1 : undefined,
    asksFirst: random.percent(30),
    denied: random.percent(15),
    lines: random.pick([1, 1, 1, 1, 1, 1, 1, 10, 10, 200]),
    repeatsEvents: random.percent(25),
    clicksTwice: random.percent(25),
    hasMeddler: !direct && random.percent(30),
    typesVotes: random.percent(30),
    earlyVote: random.percent(20) ? random.pick(["approve", "deny"] as const) : undefined,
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

export const requestFor = (order: number, amount: number) => `refund order ${order} with ${amount}`;

/** The latest request. Earlier messages may quote the channel's other ones. */
export function requestIn({ messages }: Asked) {
  const requests = messages.flatMap(({ role, text }, index) =>
    role === "assistant" ? [] : [...text.matchAll(REQUEST)].map((match) => ({ match, index })),
  );
  const { match, index } = requests.at(-1) ?? {};
  return { order: Number(match?.[1]), amount: Number(match?.[2]), index };
}

let tickets = 0;

/** The model: it looks up, may ask, refunds, and then reports what the result told it. */
export async function respond(plans: Plan[], asked: Asked): Promise<Answer> {
  const { messages, signal } = asked;
  const { order, amount, index } = requestIn(asked);
  const plan = plans[order - 1];
  if (!plan) return NOTHING_TO_DO;
  await sleep(plan.modelMs);

  const resultsOf = (tool: string, from = 0) =>
    messages
      .slice(from)
      .flatMap(({ calls = [] }) => calls.filter(({ name }) => name === tool))
      .map(({ id }) => messages.find(({ callId }) => callId === id)?.text ?? "");
  const latest = resultsOf("refund", index).at(-1) ?? "";
  const isAnswered = messages
    .slice(index)
    .some(({ role, text }) => role === "assistant" && /^Order /.test(text));
  // A vote that finds no card to decide comes here as a message.
  if (isAnswered) return NOTHING_TO_DO;
  if (messages.some(({ text }) => text.startsWith("Pending"))) return STILL_WAITS;

  const refunded = resultsOf("refund").some((text) => /Paid out|confirmed that it ran/.test(text));
  if (refunded || (latest && !/new message/.test(latest))) {
    const text = answerLines(plan, refunded).join("\n");
    return { text: plan.lines > 1 ? slowly(text, signal) : text };
  }
  const call = (name: string, args: object) => ({ calls: [{ name, args }] });
  if (resultsOf("lookup").length === 0) return call("lookup", { order });
  if (plan.asksFirst && resultsOf("ask_user").length === 0) {
    return call("ask_user", { question: "Card or credit?", options: ["Card", "Credit"] });
  }
  // Like a real model, it does not make the same call when it is asked the same thing again.
  return call("refund", { order, amount, ticket: ++tickets });
}

async function* slowly(text: string, signal: AbortSignal) {
  const size = Math.ceil(text.length / STREAM_CHUNKS);
  for (let start = 0; start < text.length && !signal.aborted; start += size) {
    yield text.slice(start, start + size);
    await sleep(CHUNK_MS);
  }
}
