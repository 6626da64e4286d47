import { randomUUID } from "node:crypto";
import type { Alert } from "../../ports/alerts.js";
import type { Backend } from "../../ports/store.js";
import { clip } from "../../util/text.js";
import { LIMITS } from "../limits.js";
import { append } from "../runtime/append.js";
import { groupIdOf } from "./state.js";

/** Resolves once the alert is stored. A key is remembered as long as any event's. */
export async function raiseAlert(backend: Backend, given: Alert): Promise<"stored" | "duplicate" | "full"> {
  const alert = { ...given, text: clip(given.text, LIMITS.appPostCharacters) };
  const key = `alert:${alert.source.id}:${alert.key}`;
  const result = await append(backend, groupIdOf(alert), key, { type: "alert", alert });
  return result === "unknown" ? "stored" : result;
}

/** Tells a channel something about a source, where there is no thread to say it in. */
export async function announce(
  backend: Backend,
  { to, source }: Pick<Alert, "to" | "source">,
  markdown: string,
): Promise<void> {
  const key = randomUUID();
  await append(backend, groupIdOf({ to, source, key }), key, { type: "announced", key, to, markdown });
}
