import { randomUUID } from "node:crypto";
import { type Context, Hono } from "hono";
import { streamSSE } from "hono/streaming";
import {
  conversationIdOf,
  digest,
  idForEvent,
  keepUploads,
  parseControlId,
  type Upload,
} from "../../agent/index.js";
import { RefusedError } from "../../ports/errors.js";
import type { Attachment, Person } from "../../ports/events.js";
import { DEDUPLICATION_MS, type Store } from "../../ports/store.js";
import type { Deed, WebAdapter } from "../adapter.js";
import { type Names, personNamed, placeOf } from "../places.js";
import { isFor, visibleTo } from "../transcript/audience.js";
import type { Entry } from "../transcript/entries.js";
import { showEntries } from "../transcript/files.js";
import { listConversations } from "../transcript/list.js";
import {
  entriesAfter,
  readOpenCards,
  readTranscript,
  resultOf,
  type ShownConversation,
  showEntry,
} from "../transcript/read.js";
import {
  ANSWER,
  CANCEL,
  LISTING,
  MESSAGE,
  MESSAGE_WITH_FILES,
  namesIn,
  OPTIONS,
  readerIn,
  wantsFileText,
} from "./agent-requests.js";
import { checkAction } from "./answers.js";
import { download } from "./download.js";
import { ApiError } from "./errors.js";
import { sendEvents } from "./events.js";
import { Followers } from "./follow.js";
import { check, readBody } from "./input.js";
import { isForm, readForm } from "./uploads.js";

/** How often a wait asks whether it is for a repeat whose entries were cleared, and so will never end. */
const RECHECK_MS = 500;

export function agentRoutes(store: Store, adapter: WebAdapter): Hono {
  const followers = new Followers(store, adapter);

  async function submit(
    context: Context,
    sender: Person,
    deed: Deed,
    uploads: Upload[] = [],
  ): Promise<Response> {
    const { req } = context;
    const names = namesIn(context);
    // A misspelt channel would put the request under another channel's rules.
    const stray = Object.keys(req.query()).find((name) => name !== "channel" && name !== "wait");
    if (stray !== undefined) {
      throw new ApiError("invalid_request", `There is no parameter ${stray}. Use channel or wait.`);
    }
    const { wait, "Idempotency-Key": repeatKey = randomUUID() } = check(OPTIONS, {
      wait: req.query("wait"),
      "Idempotency-Key": req.header("idempotency-key"),
    });
    if (wait > 0) followers.checkRoom();

    const conversationId = idOf(names);
    const key = digest([conversationId, sender.id, deed.type, req.param("interaction") ?? "", repeatKey], 32);
    const request = idForEvent(conversationId, key);
    const files = uploads.length > 0 && { attachments: await keep(names, request, uploads) };
    const refusal = await adapter.submit(names, sender, key, { ...deed, ...files });
    if (refusal) throw new ApiError(refusal.code, refusal.reason);

    // It is stored, so no failure from here on may look as if it were not.
    const result =
      wait > 0 && (await awaitResult(names, sender, request, wait, req.raw.signal).catch(() => undefined));
    const entries = result && (await showEntries(store, result.entries).catch(() => undefined));
    if (!result || !entries) return context.json({ request }, 202);
    return context.json({ request, outcome: result.outcome && showEntry(result.outcome), entries });
  }

  /** A repeat that the inbox is sure to drop uses up none of the conversation's room for files. */
  async function keep(names: Names, request: string, uploads: Upload[]): Promise<Attachment[]> {
    const place = placeOf(names);
    const recent = (await readTranscript(store, place)).filter(
      ({ at }) => at > Date.now() - DEDUPLICATION_MS / 2,
    );
    if (holdsRequest(recent, request)) return [];
    return keepUploads(store, place, uploads).catch((error: unknown) => {
      throw error instanceof RefusedError ? new ApiError("too_large", error.message) : error;
    });
  }

  async function awaitResult(
    names: Names,
    sender: Person,
    request: string,
    seconds: number,
    hungUp: AbortSignal,
  ): Promise<ReturnType<typeof resultOf>> {
    const deadline = Date.now() + seconds * 1000;
    let recheckAt = Date.now() + RECHECK_MS;
    // Someone may clear the transcript meanwhile, and the request with it.
    const seen = new Map<string, Entry>();
    for await (const { transcript } of followers.follow(names, hungUp)) {
      for (const entry of transcript ?? []) seen.set(entry.id, entry);
      const result = transcript && resultOf(visibleTo([...seen.values()], sender.id), request);
      if (result || Date.now() >= deadline) return result;
      if (Date.now() < recheckAt) continue;
      if (!holdsRequest([...seen.values()], request) && (await isGone(names, request))) return undefined;
      recheckAt = Date.now() + RECHECK_MS;
    }
    return undefined;
  }

  /** The inbox comes first, since one commit moves a request from there to the transcript. */
  async function isGone(names: Names, request: string): Promise<boolean> {
    const { inbox } = await store.load(idOf(names));
    return inbox.length === 0 && !holdsRequest(await readTranscript(store, placeOf(names)), request);
  }

  return new Hono()
    .use((_context, next) => {
      if (adapter.isReady()) return next();
      throw new ApiError("unavailable", "Errand is starting or stopping. Try again in a moment.");
    })
    .post("/:conversation/messages", async (context) => {
      const form = isForm(context) ? await readForm(context) : undefined;
      const { person, text, timeZone } = form
        ? check(form.uploads.length > 0 ? MESSAGE_WITH_FILES : MESSAGE, form.fields)
        : await readBody(context, MESSAGE);
      return submit(
        context,
        personNamed(person, timeZone),
        { type: "message", text: text.trim() },
        form?.uploads,
      );
    })
    .post("/:conversation/interactions/:interaction", async (context) => {
      const { person, action, text, values } = await readBody(context, ANSWER);
      const interaction = context.req.param("interaction");
      const names = namesIn(context);
      // Made from a web conversation's id, it cannot reach a card of any other platform's.
      const conversationId = idOf(names);
      const controlId = `${conversationId}.${interaction}.${action}`;
      const isIt = (entry: Entry): boolean =>
        entry.type !== "request" && "interaction" in entry && entry.interaction === interaction;
      const open = (await readOpenCards(store, conversationId)).find(isIt);
      const shown = open ?? (await readTranscript(store, placeOf(names))).findLast(isIt);
      const card = open ?? (action === "undo" && shown?.type === "approval" && shown);
      const sender = personNamed(person);
      if (card && isFor(card, sender.id)) checkAction(card, { action, text, values });
      if (!parseControlId(controlId)) {
        throw new ApiError("not_found", "There is no such interaction, or no such action.");
      }
      return submit(context, sender, { type: "click", controlId, text, values, isPrivate: !!shown?.private });
    })
    .post("/:conversation/cancel", async (context) => {
      const { person, all } = await readBody(context, CANCEL);
      return submit(context, personNamed(person), { type: "stop", all });
    })
    .get("/", async (context) => {
      const query = { ...check(LISTING, context.req.query()), reader: readerIn(context) };
      return context.json(await listConversations(store, query));
    })
    .get("/:conversation", async (context) => {
      const names = namesIn(context);
      const id = idOf(names);
      const reader = readerIn(context);
      const transcript = visibleTo(await readTranscript(store, placeOf(names)), reader);
      const entries = entriesAfter(transcript, context.req.query("after"));
      return context.json({
        id,
        entries: await showEntries(store, entries, wantsFileText(context)),
        waiting: (await readOpenCards(store, id)).filter((card) => isFor(card, reader)).map(showEntry),
        suggestions: adapter.suggestions,
      } satisfies ShownConversation);
    })
    .get("/:conversation/files/:key", async (context) => {
      const transcript = await readTranscript(store, placeOf(namesIn(context)));
      return download(context, store, visibleTo(transcript, readerIn(context)), context.req.param("key"));
    })
    .get("/:conversation/events", (context) => {
      const { req } = context;
      const names = namesIn(context);
      const reader = readerIn(context);
      const withText = wantsFileText(context);
      const show = async (entry: Entry): Promise<unknown> => (await showEntries(store, [entry], withText))[0];
      followers.checkRoom();
      // Or nginx holds events back.
      context.header("X-Accel-Buffering", "no");
      // Hono answers HEAD with this handler, and would leave the stream unread for ever.
      if (req.raw.method === "HEAD") return context.body(null);
      return streamSSE(context, (stream) => {
        const looks = followers.follow(names, req.raw.signal);
        // The store reports its own outages, and the caller resumes where the stream ended.
        return sendEvents(
          stream,
          looks,
          reader,
          req.header("last-event-id") ?? req.query("after"),
          show,
        ).catch(() => undefined);
      });
    });
}

const holdsRequest = (entries: Entry[], id: string): boolean =>
  entries.some((entry) => entry.type === "request" && entry.request === id);

const idOf = (names: Names): string => conversationIdOf(placeOf(names));
