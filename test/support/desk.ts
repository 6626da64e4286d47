import { onTestFinished, vi } from "vitest";
import type { Tool } from "../../src/index.js";
import { type ScriptedReply, scriptedModel, startChat } from "../../src/testing/index.js";
import { refundTool } from "./tools.js";

export const LEADS = "S012LEADS";
export const APPROVERS_CHANNEL = "C012AB3CD";

interface Options {
  /** Instead of the plain one. */
  refund?: ReturnType<typeof refundTool>;
  tools?: Tool[];
  replies?: ScriptedReply[];
  /** The settings of other tools. */
  others?: object;
  limits?: object;
  guard?: boolean;
}

/** A support desk on the testing kit, with these settings for `refund`. Bob and Carol are leads. */
export async function openDesk(
  settings: object,
  { refund = refundTool(), tools = [], replies, others, limits, guard }: Options = {},
) {
  const model = replies && scriptedModel(...replies);
  const budgets = { messagesPerMinute: 1000 };
  const chat = await startChat({
    settings: { budgets, limits, guard, tools: { refund: settings, ...others } },
    tools: [refund, ...tools],
    model,
  });
  onTestFinished(() => chat.close());
  const [bob, carol] = ["Bob", "Carol"].map((name) => chat.person(name, { groups: [LEADS] }));
  const waiting = () => chat.messages.filter(({ buttons }) => buttons.includes("Deny"));
  return {
    chat,
    refund,
    alice: chat.person("Alice"),
    dan: chat.person("Dan"),
    bob,
    carol,
    waiting,
    /** The one waiting card that holds this text. */
    card(text = "") {
      const found = waiting().filter((card) => card.text.includes(text));
      if (found.length !== 1)
        throw new Error(`${found.length} cards hold "${text}": ${JSON.stringify(chat.messages, null, 1)}`);
      return found[0];
    },
    screen: () => chat.messages.map(({ text }) => text).join("\n"),
    /** All that the model was last sent. */
    read: () =>
      model?.requests
        .at(-1)
        ?.messages.map(({ text }) => text)
        .join("\n"),
    model,
  };
}

export function skipAhead(ms: number) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

export const refundOf = (order: number, amount: number) => ({ tool: "refund", args: { order, amount } });
