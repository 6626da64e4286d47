import { messageOf, SetupError } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import { pause } from "../../util/async.js";
import { blankSecrets } from "../../util/secrets.js";
import { changesBetween, hasLostSettings, type Listing, listFiles, versionOf } from "./files.js";

const POLL_MS = 1000;
/** Files must stand still for this long, so that none is read while it is being written. */
const QUIET_MS = 400;

const LOST_SETTINGS = "errand.yaml is empty or gone. Put it back, or restart Errand to run without one.";

export interface SettingsStatus {
  version: string;
  loadedAt: number;
  /** Why what is saved now is not in use. */
  problem?: string;
}

export interface Reloader<Loaded> {
  /** Checks, and changes nothing. `changed` has the paths that differ from what is in use. */
  read(changed: string[]): Promise<Loaded>;
  /** If it rejects, it has changed nothing. */
  apply(loaded: Loaded): Promise<void>;
  secrets(): string[];
}

/** Applies the bot folder's files whenever they have been saved. */
export class Watcher {
  status: SettingsStatus;
  readonly #listeners: (() => void)[] = [];
  #inUse: Listing;

  private constructor(
    private readonly folder: string,
    listing: Listing,
    version: string,
    private readonly log: Log,
  ) {
    this.#inUse = listing;
    this.status = { version, loadedAt: Date.now() };
  }

  /** `listing` is from before the files were read, so that no save goes unseen. */
  static async of(folder: string, listing: Listing, log: Log): Promise<Watcher> {
    return new Watcher(folder, listing, await versionOf(folder, listing), log);
  }

  onReload(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Resolves once the signal has aborted, and no reload is under way. */
  async watch<Loaded>(reloader: Reloader<Loaded>, signal: AbortSignal): Promise<void> {
    let tried = this.#inUse;
    while (await pause(POLL_MS, signal)) {
      const saved = await listFiles(this.folder);
      if (changesBetween(tried, saved).length === 0 || !(await pause(QUIET_MS, signal))) continue;
      if (await this.#reload(saved, reloader, signal)) tried = saved;
    }
  }

  /** False if the files changed meanwhile. */
  async #reload<Loaded>(saved: Listing, reloader: Reloader<Loaded>, signal: AbortSignal): Promise<boolean> {
    const isStill = async (): Promise<boolean> =>
      changesBetween(saved, await listFiles(this.folder)).length === 0;
    if (!(await isStill())) return false;
    const changed = changesBetween(this.#inUse, saved);
    try {
      if (hasLostSettings(this.#inUse, saved)) throw new SetupError(LOST_SETTINGS);
      const [loaded, version] = await Promise.all([reloader.read(changed), versionOf(this.folder, saved)]);
      if (signal.aborted || !(await isStill())) return false;
      await reloader.apply(loaded);
      this.#inUse = saved;
      this.status = { version, loadedAt: Date.now() };
      this.log.info({ version, changed }, "settings reloaded");
    } catch (error) {
      const problem = blankSecrets(messageOf(error), reloader.secrets());
      this.status = { ...this.status, problem };
      this.log.error(
        { version: this.status.version, problem },
        "settings not reloaded; the last good ones stay in use",
      );
    }
    for (const listener of this.#listeners) listener();
    return true;
  }
}
