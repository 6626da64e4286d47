import type { Seen } from "../workplace.js";
import { controlsIn } from "./interactions.js";
import type { Message } from "./world.js";

const STATUSES = new Map(
  Object.entries({
    "⬜": "pending",
    "▶️": "running",
    "⏸️": "waiting",
    "✅": "done",
    "❌": "failed",
    "⏭️": "skipped",
  } as const),
);

const SILENT = 1 << 12;
const SMALL_BULLET = /^-# (?=- )/gm;

export const visible = (content: string) => content.replaceAll("\u200b", "").trim();
const unescaped = (text: string) => text.replace(/\\(\W|_)/g, "$1");

/** A message as a person reads it. */
export function read(message: Message): Omit<Seen, "spot"> & { replyTo?: string; quiet?: boolean } {
  const text = visible(message.content).replace(SMALL_BULLET, "");
  const quiet =
    (message.flags & SILENT) !== 0 && message.content.split("\n").every((line) => line.startsWith("-# "));
  // An answer may use the same icons, but lacks the invisible ending.
  const steps = message.content.endsWith("\u200b") ? stepsIn(text) : [];
  return {
    id: message.id,
    text: steps.length > 0 ? unescaped(text) : text,
    buttons: controlsIn(message.components).map(({ label }) => label),
    pings: [...message.pings],
    streaming: false,
    files: message.files.map(({ name, bytes }) => ({ name, text: Buffer.from(bytes).toString(), bytes })),
    ...(steps.length > 0 && { steps }),
    ...(quiet && { quiet }),
    ...(message.repliesTo && { replyTo: message.repliesTo.id }),
  };
}

function stepsIn(text: string) {
  return text.split("\n").flatMap((line) => {
    const [icon = "", ...words] = line.split(" ");
    const status = STATUSES.get(icon);
    return status ? { title: unescaped(words.join(" ")), status } : [];
  });
}
