import { SILENT_LOG } from "../../../config/log.js";
import type { RemoteServer } from "../../../config/mcp.js";
import { type Listing, Session } from "../session.js";
import type { SignIn } from "../sign-in.js";

const RELIST_MS = 60_000;

/** A session with one sign-in, or none, for all its life. */
export class OwnSession {
  readonly #session: Session;
  #opening: Promise<void> | undefined;
  #listedAt = 0;

  constructor(
    server: RemoteServer,
    readonly signIn: SignIn | undefined,
    private readonly options: { startTimeoutMs: number; onClose?(): void },
  ) {
    this.#session = new Session({
      server,
      withSignIn: (fetch) => signIn?.wrap(fetch) ?? fetch,
      // What the SDK reports may quote a person's data.
      log: SILENT_LOG,
      onToolsChanged: () => (this.#listedAt = 0),
      onClose: () => options.onClose?.(),
    });
  }

  get isListDue(): boolean {
    return Date.now() - this.#listedAt > RELIST_MS;
  }

  async open(): Promise<Session> {
    this.#opening ??= this.#session.open(this.options.startTimeoutMs);
    await this.#opening;
    return this.#session;
  }

  async list(): Promise<Listing> {
    const listing = await (await this.open()).list();
    this.#listedAt = Date.now();
    return listing;
  }

  async close(): Promise<void> {
    await this.#session.close();
    await this.signIn?.settled();
  }
}
