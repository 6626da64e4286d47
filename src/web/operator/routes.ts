import { Hono } from "hono";
import { z } from "zod";
import { CALL_OUTCOMES, USAGE_DAYS } from "../../agent/index.js";
import { ownPlatformOf } from "../../config/ids.js";
import { A_MOMENT, readMoment } from "../../config/moments.js";
import { PLATFORMS } from "../../config/platforms.js";
import type { Adapter } from "../../ports/adapter.js";
import type { Store } from "../../ports/store.js";
import { day } from "../../util/wording.js";
import { check, matching, wholeNumber } from "../http/input.js";
import { waitingApprovals } from "./approvals.js";
import { auditFile, auditPage, searchedUntil } from "./audit.js";
import { Directory } from "./directory.js";
import type { Health } from "./health/index.js";
import { findRequests, STATE_FILTERS } from "./requests.js";
import { recentConversations, timelineOf } from "./timelines.js";
import { tokenUse } from "./usage.js";

const FILE_TYPES = { csv: "text/csv; charset=utf-8", json: "application/json" };

const oneOf = <const Values extends readonly string[]>(values: Values) =>
  z.enum(values, `must be one of ${values.join(", ")}`).optional();
const name = matching(/^\P{Cc}{0,200}$/u, "an id or a part of a name, of at most 200 characters").optional();
const moment = matching(/^.{1,100}$/, A_MOMENT)
  .transform(readMoment)
  .refine((at) => at !== undefined, `must be ${A_MOMENT}`)
  .optional();
const paging = (limit: number) => ({
  limit: wholeNumber(1, 1000).default(limit),
  after: matching(/^[\w.-]{1,100}$/, "the `next` of an earlier answer").optional(),
});

const APPROVALS = z.object({ ...paging(200), call: name, user: name });
const CONVERSATIONS = z.object({ limit: wholeNumber(1, 1000).default(50) });
const REQUESTS = z.object({
  ...paging(50),
  channel: name,
  user: name,
  state: oneOf(STATE_FILTERS),
  since: moment,
  until: moment,
});
const TIMELINE = z.object({
  id: matching(/^[0-9a-f]{20}-[0-9a-f]{16}$/, "a conversation's id, not its name"),
});
const USAGE = z.object({ days: wholeNumber(1, USAGE_DAYS).default(14) });
const AUDIT = z.object({
  ...paging(100),
  tool: matching(
    /^(?=.{0,200}$)[\w.-]*(\*[\w.-]*){0,3}$/,
    "a part of a tool's name, or a name with * as a wildcard",
  ).optional(),
  user: name,
  approver: name,
  channel: name,
  outcome: oneOf(CALL_OUTCOMES),
  since: moment,
  until: moment,
  format: oneOf(["csv", "json"]),
});

const platformOf = (id: string): string | undefined =>
  PLATFORMS.find(({ ids }) => ids?.user?.test(id) || ids?.group?.test(id))?.name ?? ownPlatformOf(id);

export function operatorRoutes(store: Store, health: Health, adapters: Adapter[]): Hono {
  const directory = new Directory(adapters, platformOf);
  return new Hono()
    .get("/approvals", async (context) =>
      context.json(await waitingApprovals(store, directory, check(APPROVALS, context.req.query()))),
    )
    .get("/requests", async (context) =>
      context.json(await findRequests(store, check(REQUESTS, context.req.query()))),
    )
    .get("/conversations", async (context) => {
      const { limit } = check(CONVERSATIONS, context.req.query());
      return context.json({ conversations: await recentConversations(store, limit) });
    })
    .get("/conversations/:id/timeline", async (context) =>
      context.json(await timelineOf(store, directory, check(TIMELINE, context.req.param()).id)),
    )
    .get("/audit", async (context) => {
      const { format, ...query } = check(AUDIT, context.req.query());
      const log = searchedUntil(context.req.raw.signal, store);
      if (!format) return context.json(await auditPage(log, query));
      return context.body(auditFile(log, query, format), 200, {
        "Content-Type": FILE_TYPES[format],
        "Content-Disposition": `attachment; filename="audit-${day(Date.now())}.${format}"`,
      });
    })
    .get("/usage", async (context) =>
      context.json(await tokenUse(store, check(USAGE, context.req.query()).days)),
    )
    .get("/health", async (context) => context.json(await health.report()));
}
