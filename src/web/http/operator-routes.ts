import { Hono } from "hono";
import { z } from "zod";
import { type AuditRecord, CALL_OUTCOMES, latestAudit, USAGE_DAYS } from "../../agent/index.js";
import type { Store } from "../../ports/store.js";
import { matchesGlob } from "../../util/globs.js";
import type { Health } from "./health.js";
import { check, matching, wholeNumber } from "./input.js";
import { recentConversations, timelineOf, tokenUse, waitingApprovals } from "./reports.js";

const CONVERSATIONS = z.object({ limit: wholeNumber(1, 1000).default(50) });
const TIMELINE = z.object({
  id: matching(/^[0-9a-f]{20}-[0-9a-f]{16}$/, "a conversation's id, not its name"),
});
const USAGE = z.object({ days: wholeNumber(1, USAGE_DAYS).default(14) });
const AUDIT = z.object({
  limit: wholeNumber(1, 1000).default(100),
  tool: matching(/^[\w.-]*(\*[\w.-]*){0,3}$/, "a tool's name, with * as a wildcard").optional(),
  outcome: z.enum(CALL_OUTCOMES, `must be one of ${CALL_OUTCOMES.join(", ")}`).optional(),
});

export function operatorRoutes(store: Store, health: Health): Hono {
  return new Hono()
    .get("/approvals", async (context) => context.json(await waitingApprovals(store)))
    .get("/conversations", async (context) => {
      const { limit } = check(CONVERSATIONS, context.req.query());
      return context.json({ conversations: await recentConversations(store, limit) });
    })
    .get("/conversations/:id/timeline", async (context) => {
      const { id } = check(TIMELINE, context.req.param());
      return context.json({ events: await timelineOf(store, id) });
    })
    .get("/audit", async (context) => {
      const { limit, tool, outcome } = check(AUDIT, context.req.query());
      const test = (record: AuditRecord): boolean =>
        (!tool || matchesGlob(tool, record.tool)) && (!outcome || record.outcome === outcome);
      return context.json({ records: (await latestAudit(store, { limit, test })).reverse() });
    })
    .get("/usage", async (context) =>
      context.json(await tokenUse(store, check(USAGE, context.req.query()).days)),
    )
    .get("/health", async (context) => context.json(await health.report()));
}
