import type { OAuthClientInformation } from "@modelcontextprotocol/client";
import { digest } from "../../../agent/index.js";
import type { RemoteServer } from "../../../config/mcp.js";
import type { Shelf } from "../../../ports/store.js";
import type { Authorisation } from "../authorise.js";
import { exclusively } from "../lock.js";
import { audienceOf } from "../sign-in.js";
import { clientsName } from "./names.js";

type Registered = Record<string, OAuthClientInformation>;

/** The clients that Errand has registered at a server: one for each redirect address, which all people share. */
export class Clients {
  readonly #name: string;

  constructor(
    private readonly server: RemoteServer,
    private readonly shelf: Shelf,
  ) {
    this.#name = clientsName(server.name);
  }

  /** `begin` registers a client if it is given none, or one of another authorisation server. */
  async use(
    redirectUrl: string,
    begin: (registered?: OAuthClientInformation) => Promise<Authorisation>,
  ): Promise<Authorisation> {
    if (this.server.oauth.clientId) return begin();
    const key = digest([audienceOf(this.server), redirectUrl], 16);
    const known = (await this.#read())[key];
    const begun = known && (await begin(known));
    if (begun && begun.registered?.client_id === known.client_id) return begun;
    return exclusively(this.shelf, this.#name, async () => {
      const all = await this.#read();
      const made = begun ?? (await begin(all[key]));
      await this.shelf.put(this.#name, { ...all, [key]: made.registered });
      return made;
    });
  }

  /** The next link registers another. Each sign-in keeps the client that it was made with. */
  async forget(client: OAuthClientInformation | undefined): Promise<void> {
    if (!client) return;
    await exclusively(this.shelf, this.#name, async () => {
      const others = Object.entries(await this.#read()).filter(
        ([, { client_id }]) => client_id !== client.client_id,
      );
      await this.shelf.put(this.#name, Object.fromEntries(others));
    });
  }

  async #read(): Promise<Registered> {
    const all = Object.entries(((await this.shelf.get(this.#name)) ?? {}) as Registered);
    return Object.fromEntries(
      all.filter(([, { client_secret_expires_at: end }]) => !end || end * 1000 > Date.now()),
    );
  }
}
