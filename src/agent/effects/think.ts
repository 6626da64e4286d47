import { exchangeJournal, factJournal, historyJournal } from "../ids.js";
import { LIMITS } from "../limits.js";
import { buildRequest, type Material } from "../memory/context.js";
import { type Memory, readFacts, readMemories } from "../memory/entries.js";
import { skillHeading, systemPrompt } from "../memory/prompt.js";
import { quote } from "../memory/quote.js";
import { isCrowded } from "../memory/summariser.js";
import { clipToTokens, IMAGE_TOKENS, messageTokens, sharesOf } from "../memory/tokens.js";
import type { ModelMessage } from "../ports/model.js";
import type { Skill } from "../ports/tools.js";
import type { Job } from "../services.js";
import { replyKey, scopeOf, type Turn } from "../state.js";
import { NO_MODEL } from "../transitions/rounds.js";
import { plural } from "../wording.js";
import { Thought } from "./thought.js";

/** Gathers what the model should know, asks it, and afterwards has crowded memory summarised. */
export async function think(turn: Turn, job: Job): Promise<void> {
  const { mind, settings, store, tools, conversationId } = job;
  const { place } = turn;
  if (!mind) return job.report({ type: "model_failed", turnId: turn.id, code: "no_model", notice: NO_MODEL });

  const [history, exchanges, { facts, isKept }, images] = await Promise.all([
    readMemories(store, historyJournal(conversationId)),
    place.direct ? [] : readMemories(store, exchangeJournal(place)),
    readFacts(store, factJournal(place)),
    imagesOf(turn, job),
    tools.whenListed(),
  ]);
  const scope = scopeOf(turn, job.current());
  const skills = tools.skills(scope);
  const material: Material = {
    contextTokens: settings.model.contextTokens,
    system: systemPrompt(settings, place, skills),
    tools: tools.shortlist(scope),
    withoutCalls: false,
    facts,
    exchanges: exchanges.filter((memory) => memory.conversationId !== conversationId && isKept(memory)),
    history: history.filter(isKept),
    others: job
      .current()
      .turns.filter((other) => other.id !== turn.id && other.begun && other.calls.length > 0)
      .filter(({ openedAt, factIds, forgot }) => !forgot && isKept({ at: openedAt, factIds })),
    current: [...turn.messages, ...images],
  };
  const loaded = skills.filter(({ name }) => scope.desk.skills.includes(name));
  const outcome = await new Thought(turn, job, mind.model, withLostSkills(material, loaded)).finish();
  await job.report(outcome);
  job.drafts.delete(replyKey(turn));

  if (outcome.type !== "replied" || outcome.proposals.length > 0) return;
  const added = messageTokens([...turn.messages, outcome.message]);
  const tidy = (journal: string, memories: Memory[], threshold: number): void => {
    if (isCrowded(memories, threshold - added)) void mind.summariser.request(journal, threshold, place);
  };
  const shares = sharesOf(settings.model.contextTokens);
  tidy(historyJournal(conversationId), history, shares.history);
  tidy(exchangeJournal(place), exchanges, shares.exchanges);
}

/** A skill whose loading has been summarised or trimmed away moves into the system prompt. */
function withLostSkills(material: Material, loaded: Skill[]): Material {
  if (loaded.length === 0) return material;
  const { messages = [] } = buildRequest(material) ?? {};
  const lost = loaded.filter(
    ({ name }) => !messages.some(({ role, text }) => role === "tool" && text.startsWith(skillHeading(name))),
  );
  const tokens = sharesOf(material.contextTokens).toolResult / Math.max(lost.length, 1);
  const texts = lost.map(({ name, body }) => clipToTokens(skillHeading(name) + body, tokens));
  return { ...material, system: [material.system, ...texts].join("\n\n") };
}

/** Images are fetched for each request and never stored. */
async function imagesOf(
  { imageIds = [], place }: Turn,
  { attachments, current, signal, settings }: Job,
): Promise<ModelMessage[]> {
  const files = current().desk.files.filter(({ id }) => imageIds.includes(id));
  const most = Math.min(
    LIMITS.imagesPerTurn,
    Math.max(1, Math.floor(settings.model.contextTokens / 4 / IMAGE_TOKENS)),
  );
  return Promise.all(
    files.map(async (file, index): Promise<ModelMessage> => {
      const note = (text: string): string => quote("attachment", text, { id: file.id });
      if (index < files.length - most) {
        return {
          role: "user",
          text: note(`Not shown: the limit is ${plural(most, "image")} for one request. Say so.`),
        };
      }
      const image = await attachments.image(place, file, signal).catch(() => undefined);
      return image
        ? { role: "user", text: note("This image:"), images: [image] }
        : { role: "user", text: note("This image is no longer available.") };
    }),
  );
}
