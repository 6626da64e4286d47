import { createHash } from "node:crypto";
import {
  isInputRequiredResult,
  type Progress,
  type RequestOptions,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import type { Json } from "../../../ports/json.js";
import type { Exchange } from "../../../ports/suspension.js";
import { pause } from "../../../util/async.js";
import { HeldCall } from "./held.js";
import { questionsIn, type Round, roundIn, settle } from "./round.js";

const MOST_RETRIES = 10;
const RETRY_PAUSE_MS = 200;

interface Request<Result> {
  server: string;
  /** What is asked for. An answer counts only for the very same. */
  params: Json;
  /** Sends it once, with these further params. */
  send(replies: object, options: RequestOptions): Promise<Result>;
}

/**
 * Makes a request until the server has all that it asks for, and throws `Suspended` where that takes a
 * person. `notes` tell the model of questions that nobody was asked.
 */
export async function converse<Result>(
  { server, params, send }: Request<Result>,
  options: RequestOptions,
  exchange: Exchange,
): Promise<{ result: Result; notes: string[] }> {
  const elicitationOf = createHash("sha256").update(JSON.stringify(params)).digest("base64url");
  const resumed = roundIn(exchange.answer, elicitationOf);
  const notes = new Set(resumed?.notes);
  const begin = (round: Pick<Round, "waiting" | "isRefusal" | "requestState">): object =>
    settle(server, { ...round, elicitationOf, replies: [], notes: [...notes] }, notes);
  const onprogress = (progress: Progress): void => exchange.progress(wordsFor(progress));

  let replies = resumed ? settle(server, resumed, notes, exchange.answer) : {};
  for (let retries = 0; retries <= MOST_RETRIES; retries++) {
    if (retries > 0) await pause(RETRY_PAUSE_MS, options.signal);
    const result = await new HeldCall(server, exchange, notes)
      .run((own) => send(replies, own), { ...options, allowInputRequired: true, onprogress })
      .catch((error) => {
        const pages = error instanceof UrlElicitationRequiredError ? error.elicitations : undefined;
        if (Array.isArray(pages)) {
          const waiting = pages.map((page): Round["waiting"][number] => [
            "",
            { ...page, mode: "url" } as Json,
          ]);
          begin({ waiting, isRefusal: true });
        }
        throw error;
      });
    if (!isInputRequiredResult(result)) return { result, notes: [...notes] };
    const waiting = questionsIn(server, result.inputRequests ?? {});
    replies = begin({ waiting, isRefusal: false, requestState: result.requestState });
  }
  // Not a refusal: the server may be at work on it.
  throw new Error(`It was still not ready after ${MOST_RETRIES} retries.`);
}

function wordsFor({ message, progress, total }: Progress): string {
  const round = (number: number): number => Math.round(number * 100) / 100;
  if (message?.trim()) return message;
  return total ? `${round(progress)} of ${round(total)}` : `${round(progress)} so far`;
}
