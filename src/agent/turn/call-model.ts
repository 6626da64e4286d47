import type { ModelMessage } from "../../ports/model.js";
import { plural } from "../../util/wording.js";
import { CHANNEL_UNKNOWN } from "../access/rules.js";
import { exchangeJournal, historyJournal } from "../ids.js";
import { LIMITS } from "../limits.js";
import type { Memory } from "../memory/entries.js";
import { quote } from "../memory/quote.js";
import { recollect } from "../memory/recollection.js";
import { isCrowded } from "../memory/summariser.js";
import { IMAGE_TOKENS, messageTokens, sharesOf } from "../memory/tokens.js";
import { modelKeyOf } from "../models/choice.js";
import { scopeOf } from "../runtime/conversation.js";
import type { Job } from "../runtime/services.js";
import { Completion } from "./completion.js";
import { NO_MODEL } from "./rounds.js";
import { replyKey, type Turn } from "./state.js";

/** Gathers what the model should know, asks it, and afterwards has crowded memory summarised. */
export async function callModel(turn: Turn, job: Job): Promise<void> {
  const { models, summariser, settings, tools, conversationId } = job;
  const { place } = turn;
  const chain = models.chainFor(place);
  const [own] = chain;
  if (!own) {
    const notice = modelKeyOf(settings, place) === undefined ? CHANNEL_UNKNOWN : NO_MODEL;
    return job.report({ type: "model_failed", turnId: turn.id, code: "no_model", notice });
  }

  const [images] = await Promise.all([imagesOf(turn, own.own.contextTokens, job), tools.whenListed()]);
  const recollection = await recollect(turn, job);
  const outcome = await new Completion(turn, job, chain, recollection, images).finish();
  // For the next step, while the tools run.
  if (outcome.type === "replied" && outcome.proposals.length > 0) job.memory.readAhead(place);
  await job.report(outcome);
  job.drafts.delete(replyKey(turn));

  if (outcome.type !== "replied" || outcome.proposals.length > 0) return;
  const added = messageTokens([...turn.messages, outcome.message]);
  const tidy = (journal: string, memories: Memory[], threshold: number, omitsExposed = false): void => {
    if (isCrowded(memories, threshold - added))
      void summariser.request({ journal, thresholdTokens: threshold, place, omitsExposed });
  };
  const shares = sharesOf(own.own);
  tidy(historyJournal(conversationId), recollection.journals.history, shares.history);
  tidy(exchangeJournal(place), recollection.journals.exchanges, shares.exchanges, settings.guard);
}

/** Images are fetched for each request and never stored. */
async function imagesOf(
  turn: Turn,
  contextTokens: number,
  { attachments, current, signal }: Pick<Job, "attachments" | "current" | "signal">,
): Promise<ModelMessage[]> {
  const { imageIds = [], place } = turn;
  const files = scopeOf(turn, current()).workingSet.files.filter(({ id }) => imageIds.includes(id));
  const most = Math.min(LIMITS.imagesPerTurn, Math.max(1, Math.floor(contextTokens / 4 / IMAGE_TOKENS)));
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
