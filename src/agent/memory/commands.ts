import { DAY_MS } from "../../util/time.js";
import { bullets, day, literal, plural } from "../../util/wording.js";
import { mayManage, mayReset } from "../access/rules.js";
import { exchangeJournal, factJournal } from "../ids.js";
import type { CommandReply } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import type { Asker, Turn } from "../turn/state.js";
import { CLEARED, type ClearedMark, type Fact, readFacts, readMemories } from "./entries.js";
import { forgetFacts, mayForget } from "./facts.js";

/** A request that waits through a `forget all` is recorded when it ends, and must still find the mark. */
const LONGEST_WAIT_MS = 90 * DAY_MS;
const HOW_TO_FORGET =
  "`forget ID` removes one, `forget me` all that you saved, and `forget all` this channel's whole memory.";

export async function listMemory(turn: Asker, { store }: Pick<Job, "store">): Promise<CommandReply> {
  const { facts } = await readFacts(store, factJournal(turn.place));
  if (facts.length === 0) return { markdown: "No facts are saved here. Ask me to remember something." };
  const line = ({ id, text, author, savedAt }: Fact): string =>
    `\`${id}\` ${literal(text)} (${literal(author.name)}, ${day(savedAt)})`;
  return { markdown: `**Saved here**\n${bullets(facts.map(line))}\n\n${HOW_TO_FORGET}` };
}

export async function forget(targets: string[], turn: Turn, job: Job): Promise<CommandReply> {
  if (targets.length === 0) return listMemory(turn, job);
  if (targets[0] === "all") return forgetAll(turn, job);

  const { facts } = await readFacts(job.store, factJournal(turn.place));
  const isMine = targets[0] === "me";
  const chosen = facts.filter((fact) =>
    isMine ? fact.author.id === turn.requester.id : targets.includes(fact.id),
  );
  const missing = isMine ? undefined : targets.find((id) => !facts.some((fact) => fact.id === id));
  if (missing) {
    return { markdown: `There is no fact \`${missing}\` here, so I forgot nothing. \`memory\` lists them.` };
  }
  if (!chosen.every((fact) => mayForget(job.settings, turn, fact))) {
    return { markdown: "Only an admin can forget someone else's fact.", whisper: true };
  }
  return {
    markdown: `Forgot ${plural(chosen.length, "fact")}.`,
    journals: await forgetFacts(job.store, turn, job.conversationId, chosen),
  };
}

async function forgetAll(
  { requester, place, openedAt }: Turn,
  { settings, store, conversationId }: Pick<Job, "settings" | "store" | "conversationId">,
): Promise<CommandReply> {
  if (!place.direct && !mayManage(settings, requester)) {
    return { markdown: "Only an admin can clear a channel's memory.", whisper: true };
  }
  const [{ facts }, exchanges] = await Promise.all([
    readFacts(store, factJournal(place)),
    readMemories(store, exchangeJournal(place)),
  ]);
  const conversations = new Set([
    conversationId,
    ...[...facts, ...exchanges].map((entry) => entry.conversationId).filter(Boolean),
  ]);
  const mark: ClearedMark = {
    id: CLEARED,
    at: openedAt,
    expiresAt: openedAt + LONGEST_WAIT_MS + settings.retention.historyMs,
  };
  return {
    markdown: "I've forgotten the facts and the conversations here.",
    clears: [...conversations],
    journals: [
      { type: "clear", journal: factJournal(place) },
      { type: "clear", journal: exchangeJournal(place) },
      { type: "append", journal: factJournal(place), entry: mark },
    ],
  };
}

export function reset(
  { requester, place }: Turn,
  { settings, conversationId }: Pick<Job, "settings" | "conversationId">,
): CommandReply {
  if (!mayReset(settings, requester, place)) {
    return { markdown: "Only an admin can reset a whole channel.", whisper: true };
  }
  return {
    markdown: "This conversation starts afresh. Saved facts stay; `memory` lists them.",
    clears: [conversationId],
  };
}
