import { hash, randomUUID } from "node:crypto";
import { type Context, Hono } from "hono";
import type { Log } from "../../ports/log.js";
import type { Webhook } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import { readWithin } from "../../util/read-within.js";
import { SECOND_MS } from "../../util/time.js";
import { duration } from "../../util/wording.js";
import { ApiError } from "../http/errors.js";
import { type Announce, Intake, type RaiseAlert } from "./intake.js";
import { parsePayload } from "./payload.js";
import { readReport } from "./report.js";
import { verify } from "./signatures.js";

const MAX_BODY_MB = 1;
const UNAUTHORIZED =
  "Check the webhook's name, and prove its secret with X-Hub-Signature-256, with a Standard Webhooks signature from the last 5 minutes, or with Authorization: Bearer.";

export interface Webhooks {
  /** Asked at each request. */
  current(): Map<string, Webhook>;
  raise: RaiseAlert;
  announce: Announce;
}

/** `POST /NAME`. */
export function webhookRoutes({ current, raise, announce }: Webhooks, store: Store, log: Log): Hono {
  const intake = new Intake(store, raise, announce);
  /** An unknown name is checked against this, so that neither the answer nor its timing gives names away. */
  const decoy = randomUUID();

  const receive = async (context: Context): Promise<Response> => {
    const { headers } = context.req.raw;
    const body = await readBody(context);
    const webhook = current().get(context.req.param("name") ?? "");
    const verified = verify(headers, body, webhook?.secret ?? decoy);
    if (!webhook || !verified) throw new ApiError("unauthorized", UNAUTHORIZED);

    const event = headers.get("x-github-event")?.match(/^\w{1,60}$/)?.[0];
    const report = readReport(webhook, parsePayload(body), event);
    if ("ignored" in report) return context.json({ status: "ignored", reason: report.ignored });

    const bodyHash = hash("sha256", body);
    const outcome = await intake.take({ webhook, report, id: verified.deliveryId, bodyHash });
    if (!("waitMs" in outcome)) return context.json(outcome, outcome.status === "stored" ? 202 : 200);

    const message =
      outcome.status === "full"
        ? "Too many alerts are waiting to be read. Send it again in a moment."
        : `This webhook is at its limit of ${outcome.rate.count} every ${duration(outcome.rate.windowMs)}. Send it again later, or raise webhooks.${webhook.name}.rateLimit.`;
    log.warn({ webhook: webhook.name, reason: message }, "webhook delivery refused");
    context.header("Retry-After", String(Math.max(1, Math.ceil(outcome.waitMs / SECOND_MS))));
    return context.json({ error: { code: "busy", message, retryable: true } }, 429);
  };
  return new Hono().post("/:name", receive).post("/:name/", receive);
}

async function readBody(context: Context): Promise<Uint8Array> {
  const maxBytes = MAX_BODY_MB * 1024 * 1024;
  const tooLarge = new ApiError("too_large", `The body is over the limit of ${MAX_BODY_MB} MB.`);
  if (Number(context.req.header("content-length")) > maxBytes) throw tooLarge;
  return readWithin(context.req.raw.body?.values({ preventCancel: true }), maxBytes, () => {
    // A body that is half read blocks its connection, so a proxy must not send the next alert on it.
    context.header("Connection", "close");
    return tooLarge;
  });
}
