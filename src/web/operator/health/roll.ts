import type { Store } from "../../../ports/store.js";
import { MINUTE_MS, SECOND_MS } from "../../../util/time.js";
import type { Replica } from "./report.js";

/** Bookmarks are the notes that any store shares among replicas. No platform has this name. */
const ROLL = "errand:replicas";
const HEARTBEAT_MS = 30 * SECOND_MS;
const SILENT_MS = 3 * HEARTBEAT_MS;
/** By then, one that was killed for good has been noticed. */
const FORGOTTEN_MS = 15 * MINUTE_MS;

/** Where replicas tell each other how they are. */
export class Roll {
  #told: { name: string; gist: string; at: number } | undefined;

  constructor(private readonly store: Pick<Store, "setBookmark" | "bookmarks">) {}

  /** Writes only if more than a time has changed, or a heartbeat is due. */
  async tell(replica: Replica): Promise<void> {
    const { name, checks } = replica;
    const gist = JSON.stringify(checks.map((check) => [check.name, check.state, check.note]));
    if (this.#told?.gist === gist && Date.now() - this.#told.at < HEARTBEAT_MS) return;
    this.#told = { name, gist, at: Date.now() };
    await this.store.setBookmark(ROLL, name, JSON.stringify(replica));
  }

  async leave(): Promise<void> {
    const name = this.#told?.name;
    this.#told = undefined;
    if (name) await this.store.setBookmark(ROLL, name, "");
  }

  async others(ownName: string): Promise<Replica[]> {
    return [...(await this.store.bookmarks(ROLL))]
      .filter(([name, told]) => name !== ownName && told !== "")
      .map(([, told]): Replica => JSON.parse(told))
      .filter((replica) => silenceOf(replica) < FORGOTTEN_MS)
      .map((replica) => (silenceOf(replica) < SILENT_MS ? replica : silent(replica)))
      .sort((a, b) => a.name.localeCompare(b.name));
  }
}

const silenceOf = ({ seenAt }: Replica): number => Date.now() - Date.parse(seenAt);

function silent(replica: Replica): Replica {
  const note = "It has not been heard from since. It has crashed, or cannot reach the store: see its log.";
  return {
    ...replica,
    checks: [{ kind: "replica", name: "Errand", state: "failed", at: replica.seenAt, note }],
  };
}
