import { sealing } from "../agent/accounts/sealed-store.js";
import type { McpServerConfig } from "../config/mcp.js";
import type { Log } from "../ports/log.js";
import type { Backend } from "../ports/store.js";
import type { Credentials } from "../tools/mcp/credentials.js";
import type { Keyring } from "../util/keyring.js";

/** Member by member, since a program's own backend may be a class, which a spread would lose. */
export function sealBackend(backend: Backend, keyring: Keyring | undefined): Backend {
  if (!keyring) return backend;
  const { name, store, scheduler } = backend;
  return { name, scheduler, store: sealing(store, keyring), close: () => backend.close() };
}

/**
 * Refuses a key that does not open what is stored. With `tends`, it goes on to bring that under the
 * current key. Gives the way to stop.
 */
export async function checkSignIns(
  credentials: Credentials,
  { servers, tends, log }: { servers: McpServerConfig[]; tends: boolean; log: Log },
): Promise<() => Promise<void>> {
  const { keepUp, refuseLocked, survey } = await import("../tools/mcp/accounts/upkeep.js");
  // Most servers need no sign-in, and each that does reports this for itself.
  const found = await survey(credentials).catch(
    (err: unknown) => void log.warn({ err }, "could not read the stored sign-ins"),
  );
  if (found) refuseLocked(found, servers, credentials.keyring !== undefined);
  const closed = new AbortController();
  const tending =
    tends && credentials.keyring && keepUp(credentials, found?.outdated ?? [], log, closed.signal);
  return async () => {
    closed.abort();
    await tending;
  };
}
