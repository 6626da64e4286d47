import PQueue from "p-queue";
import { SetupError } from "../../../ports/errors.js";
import type { Log } from "../../../ports/log.js";
import { pause } from "../../../util/async.js";
import { isSealed } from "../../../util/keyring.js";
import type { Credentials } from "../credentials.js";
import { exclusively } from "../lock.js";
import { belongsTo, isPendingName } from "./names.js";
import { updatePending } from "./pending.js";

const READS_AT_ONCE = 16;
const SWEEP_MS = 3_600_000;

interface Survey {
  /** What is unsealed though there is a key, or sealed with an older one. */
  outdated: string[];
  /** What no key here opens. */
  locked: string[];
}

/** Reads everything, and writes nothing. */
export async function survey(credentials: Credentials): Promise<Survey> {
  const { keyring } = credentials;
  const found: Survey = { outdated: [], locked: [] };
  const look = async (name: string): Promise<void> => {
    const stored = await credentials.peek(name);
    if (isSealed(stored) && !keyring?.canOpen(stored)) found.locked.push(name);
    else if (keyring && stored && !(isSealed(stored) && keyring.isCurrent(stored))) found.outdated.push(name);
  };
  const names = await credentials.names();
  await new PQueue({ concurrency: READS_AT_ONCE }).addAll(names.map((name) => () => look(name)));
  return found;
}

/** What was left by a server that is no longer in mcp.json stops nothing. */
export function refuseLocked({ locked }: Survey, servers: { name: string }[], hasKey: boolean): void {
  const names = servers
    .map(({ name }) => name)
    .filter((server) => locked.some((name) => belongsTo(server, name)));
  if (names.length === 0) return;
  const cause = hasKey
    ? "with a key that is not in ERRAND_SECRET_KEY. Put that key back, after the new one and a comma"
    : "and ERRAND_SECRET_KEY is not set. Set it to the key that they were stored with";
  throw new SetupError(
    `The sign-ins to ${names.join(", ")} are encrypted${hasKey ? "" : ","} ${cause}. Nothing was changed. ` +
      "If the key is lost, run `errand mcp logout NAME --everyone`, and people sign in again.",
  );
}

/** Seals what is outdated, then clears away lapsed links now and then, until `closed`. Never rejects. */
export async function keepUp(
  credentials: Credentials,
  outdated: string[],
  log: Log,
  closed: AbortSignal,
): Promise<void> {
  const left = new Set(outdated);
  do {
    try {
      const count = left.size;
      for (const name of left) {
        if (closed.aborted) return;
        await sealAgain(credentials, name);
        left.delete(name);
      }
      if (count > 0) log.info({ count }, "sign-ins encrypted with the current key");
      for (const name of (await credentials.names()).filter(isPendingName)) {
        if (closed.aborted) return;
        await updatePending(credentials, name, () => {}).catch(() => {});
      }
    } catch (error) {
      log.warn({ err: error }, "could not tend the stored sign-ins");
    }
  } while (await pause(SWEEP_MS, closed));
}

/** Under the lock, or a token that was refreshed meanwhile would be lost. */
function sealAgain(credentials: Credentials, name: string): Promise<void> {
  return exclusively(credentials, name, async () => {
    const value = await credentials.get(name);
    if (value !== undefined) await credentials.put(name, value);
  });
}
