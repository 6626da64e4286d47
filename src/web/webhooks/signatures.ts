import { createHmac, hash, timingSafeEqual } from "node:crypto";
import { MINUTE_MS, SECOND_MS } from "../../util/time.js";

const TOLERANCE_MS = 5 * MINUTE_MS;
/** What the shortest secret that is allowed decodes to. */
const SHORTEST_KEY_BYTES = 12;

export interface Verified {
  /** The same for each repeat of this delivery, if its sender gives a way to tell. */
  deliveryId?: string;
}

/** Undefined unless the request proves, in one of three ways, that its sender holds the secret. */
export function verify(headers: Headers, body: Uint8Array, secret: string): Verified | undefined {
  return byGitHub(headers, body, secret) ?? byStandard(headers, body, secret) ?? byBearer(headers, secret);
}

function byGitHub(headers: Headers, body: Uint8Array, secret: string): Verified | undefined {
  const given = headers.get("x-hub-signature-256");
  if (!given || !isSame(given, `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`)) return;
  // X-GitHub-Delivery is not signed, so a replay could bring a new one.
  return { deliveryId: hash("sha256", body) };
}

function byStandard(headers: Headers, body: Uint8Array, secret: string): Verified | undefined {
  const id = headers.get("webhook-id");
  const timestamp = headers.get("webhook-timestamp");
  const isFresh = Math.abs(Date.now() - Number(timestamp) * SECOND_MS) <= TOLERANCE_MS;
  if (!id || !isFresh) return;
  // A sender that is changing its secret signs with both.
  const given = headers.get("webhook-signature")?.split(" ") ?? [];
  const isSigned = standardKeys(secret).some((key) => {
    const signature = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64");
    return given.some((each) => isSame(each, `v1,${signature}`));
  });
  return isSigned ? { deliveryId: id } : undefined;
}

/** The standard's secrets are Base64, but senders that let the user choose one sign with its own bytes. */
function standardKeys(secret: string): Buffer[] {
  const decoded = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  return [decoded, Buffer.from(secret)].filter(({ length }) => length >= SHORTEST_KEY_BYTES);
}

function byBearer(headers: Headers, secret: string): Verified | undefined {
  const given = /^Bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1];
  if (!given || !isSame(given, secret)) return;
  const ids = ["idempotency-key", "webhook-id", "x-github-delivery"].map((name) => headers.get(name));
  return { deliveryId: ids.find(Boolean) ?? undefined };
}

/** Hashes are of one length, so not even the secret's length shows in the timing. */
function isSame(given: string, expected: string): boolean {
  return timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
}
