import { z } from "zod";
import {
  appsAmong,
  clipToTokens,
  estimateTokens,
  filesOf,
  LIMITS,
  newestThatFit,
} from "../../../agent/index.js";
import { readDuration } from "../../../config/durations.js";
import type { Excerpt, Workspace } from "../../../ports/adapter.js";
import { messageOf, RefusedError } from "../../../ports/errors.js";
import type { Place, Remark } from "../../../ports/events.js";
import type { Settings } from "../../../ports/settings.js";
import { mergeMatching } from "../../../util/globs.js";
import { MINUTE_MS } from "../../../util/time.js";
import { builtin, type Definition, type Output, type Run } from "../../definitions.js";
import { fits } from "../../results/long.js";
import { readLocalTime } from "../local-time.js";
import { abridge } from "./abridge.js";
import { type Layout, linesOf, withReplies } from "./lines.js";

const NAME = "read_history";
const MOST_MESSAGES = 300;
const NOTE_TOKENS = 60;
/** Slack allows some 50 threads a minute. */
const TIMEOUT_MS = 2.5 * MINUTE_MS;
/** The reading ends this far into the time-out, so that what was read is not lost. */
const DEADLINE_SHARE = 0.8;
const NOTHING = "There are no messages in that time.";

export function readHistory(
  workspaceAt: (place: Place) => Workspace | undefined,
  settings: Settings,
): Definition {
  const { timeoutMs = TIMEOUT_MS } = mergeMatching(settings.tools, NAME);

  return builtin({
    name: NAME,
    summary: "Read earlier messages of a channel or thread.",
    description: "Read earlier messages. Times are how long ago (24h) or local (2030-03-01T09:00).",
    schema: z.object({
      scope: z.enum(["thread", "channel"]).optional(),
      target: z.string().trim().max(500).optional().describe("A #channel or message link"),
      since: z.string().optional(),
      until: z.string().optional(),
    }),
    timeoutMs,
    isOffered: ({ place }) => workspaceAt(place) !== undefined,
    hides: {
      parameter: "target",
      unless: ({ place, requester }) => workspaceAt(place)?.catchUp !== undefined && !requester.app,
    },
    async run({ scope, target, since, until }, run, signal) {
      const { place, address, requester, resultTokens } = run;
      const workspace = workspaceAt(place);
      if (!workspace) throw new RefusedError("There are no channels here.");
      if (target && (!workspace.catchUp || requester.app))
        throw new RefusedError("Only this channel can be read here. Leave target out.");
      const timeZone = requester.timeZone ?? settings.timeZone;
      const range = { since: timeOf(since, timeZone), until: timeOf(until, timeZone), limit: MOST_MESSAGES };

      if (!workspace.catchUp || (scope === "thread" && !target)) {
        const remarks = await workspace.readHistory(place, address, { ...range, thread: scope === "thread" });
        const files = latestFiles(remarks);
        const value = latestOf(remarks, { timeZone, files }, resultTokens);
        return { value, outside: appsAmong(remarks), workingSet: { files } };
      }

      const deadline = Date.now() + timeoutMs * DEADLINE_SHARE;
      const excerpt = await workspace.catchUp(requester, place, { ...range, target, deadline }, signal);
      const all = withReplies(excerpt.remarks);
      const isElsewhere = target !== undefined && !excerpt.remarks.some((remark) => isIn(place, remark));
      // Anyone who writes in a conversation can have its files read, and they may have no access to these.
      const files = isElsewhere && !place.direct ? [] : latestFiles(all);
      const outside = [...appsAmong(all), ...(isElsewhere && all.length > 0 ? ["another channel"] : [])];
      const { value, kept } = await fitted(excerpt, { timeZone, files }, run);
      return { value, outside, workingSet: { files, ...(kept && { results: [{ id: kept, outside }] }) } };
    },
  });
}

function timeOf(text: string | undefined, timeZone: string): number | undefined {
  if (!text) return undefined;
  const agoMs = readDuration(text, Number.MAX_SAFE_INTEGER);
  return agoMs ? Math.max(0, Date.now() - agoMs) : readLocalTime(text, timeZone);
}

/** A link names its channel on both platforms. One that does not is taken to lead elsewhere. */
const isIn = ({ channel }: Place, { link }: Remark): boolean => link?.split("/").includes(channel) ?? false;

/** Few enough to leave the conversation's own files on its working set. */
const latestFiles = (remarks: Remark[]): Layout["files"] =>
  remarks
    .toSorted((a, b) => a.at - b.at)
    .flatMap(filesOf)
    .slice(-LIMITS.attachmentsPerMessage);

function latestOf(remarks: Remark[], layout: Layout, tokens: number): string {
  const lines = linesOf(remarks, layout, tokens / 4);
  const shown = newestThatFit(lines, tokens - NOTE_TOKENS, (line) => estimateTokens(line) + 1);
  const isCut = shown.length < lines.length || lines.length === MOST_MESSAGES;
  const note = isCut ? ["Older messages are left out. To read them, set until to the first time below."] : [];
  return [...note, ...shown].join("\n") || NOTHING;
}

/** All of it if that fits. Otherwise it is abridged, and `kept` whole for `read_result`. */
async function fitted(
  { remarks, gaps }: Excerpt,
  layout: Layout,
  { requester, resultTokens, blobs }: Run,
): Promise<Pick<Output, "value"> & { kept?: string }> {
  const whole = [...gaps, ...linesOf(remarks, layout)].join("\n") || NOTHING;
  if (fits(whole, resultTokens)) return { value: whole };
  const { kept, note } = await blobs.put(Buffer.from(whole)).then(
    (id) => ({ kept: id, note: `read_result with the id ${id} pages and searches them all, with links.` }),
    (error: unknown) => ({ kept: undefined, note: `The rest could not be kept. ${messageOf(error)}` }),
  );
  const unread = gaps.length > 0 ? [clipToTokens(gaps.join("\n"), resultTokens / 4)] : [];
  const notes = [
    ...unread,
    `Not all messages fit. ${note} A thread's link as target gives that thread.`,
  ].join("\n");
  const room = resultTokens - estimateTokens(notes) - NOTE_TOKENS;
  return { value: `${notes}\n${abridge(remarks, requester, layout, room)}`, kept };
}
