import { randomBytes } from "node:crypto";
import { OAuthError } from "@modelcontextprotocol/client";
import { digest } from "../../../agent/index.js";
import type { RemoteServer } from "../../../config/mcp.js";
import type { AccountOwner, SignedIn } from "../../../ports/accounts.js";
import type { Log } from "../../../ports/log.js";
import { DEFAULT_POLICY } from "../../../ports/settings.js";
import type { Shelf } from "../../../ports/store.js";
import {
  AuthorisationRefused,
  beginAuthorisation,
  finishAuthorisation,
  REGISTERED_PORT,
} from "../authorise.js";
import { exclusively } from "../lock.js";
import { audienceOf } from "../sign-in.js";
import { Clients } from "./clients.js";
import { CALLBACK_PATH, LANDING_PATH, type Landing, SignInRefused, SPENT_LINK } from "./landing.js";
import { accountName, ownerIdOf, pendingName, serverIdOf } from "./names.js";
import { type Link, type Pending, readPending, updatePending } from "./pending.js";

export const LINK_MS = 10 * 60_000;
/** The server, the person, and a secret. */
const STATE = /^([\da-f]{12})-([\da-f]{32})-[\da-f]{48}$/;
/** A newly registered client may fare better. */
const CLIENT_FAULTS = ["invalid_client", "unauthorized_client", "invalid_scope"];
const OTHER_BROWSER =
  "This sign-in was not begun in this browser. Open your own link, and finish where you began.";

export interface LinkOptions {
  credentials: Shelf;
  log: Log;
  /** Where browsers reach the listener. Without it, people paste the address that they end on. */
  publicUrl?: string;
  post?(conversationId: string, key: string, event: SignedIn): Promise<void>;
}

const idOf = (secret: string): string => digest([secret], 32);

/** People's sign-in links to one server, from the card to the stored tokens. All of it is on the shelf. */
export class Links {
  readonly clients: Clients;

  constructor(
    private readonly server: RemoteServer,
    private readonly options: LinkOptions,
  ) {
    this.clients = new Clients(server, options.credentials);
  }

  async issue(
    owner: AccountOwner,
    conversationId: string,
    { moreScope, replaces }: { moreScope?: string; replaces?: string },
  ): Promise<{ id: string; url: string; takesAddress: boolean }> {
    const { server } = this;
    const { publicUrl } = this.options;
    const state = [serverIdOf(server.name), ownerIdOf(owner), randomBytes(24).toString("hex")].join("-");
    const redirectUrl = publicUrl
      ? publicUrl + CALLBACK_PATH
      : `http://localhost:${server.oauth.callbackPort ?? REGISTERED_PORT}/callback`;
    const begun = await this.clients.use(redirectUrl, (registered) =>
      beginAuthorisation(server, { redirectUrl, state, moreScope, registered }),
    );
    const [id, now] = [idOf(state), Date.now()];
    const link = {
      ...begun,
      id,
      audience: audienceOf(server),
      expiresAt: now + LINK_MS,
      hasLanding: Boolean(publicUrl),
    };
    await this.#update(ownerIdOf(owner), (pending) => {
      pending.owner = owner;
      pending.links = [...pending.links.filter((other) => other.id !== replaces), link];
      pending.waits = [
        ...pending.waits.filter((wait) => wait.conversationId !== conversationId),
        { conversationId, expiresAt: now + DEFAULT_POLICY.expiresMs + LINK_MS },
      ];
    });
    return {
      id,
      url: publicUrl ? `${publicUrl}${LANDING_PATH}/${state}` : begun.url,
      takesAddress: !publicUrl,
    };
  }

  isFor(state: string): boolean {
    return STATE.exec(state)?.[1] === serverIdOf(this.server.name);
  }

  /** Changes nothing. */
  async describe(state: string, browser: string): Promise<Landing> {
    const { owner, link } = this.#find(await this.#read(state), state);
    if (!isOpenTo(link, browser)) throw new SignInRefused(SPENT_LINK);
    return { owner, server: this.server.name };
  }

  /** From now on the link is this browser's alone. Gives the address to go on to. */
  async begin(state: string, browser: string): Promise<string> {
    const { owner } = await this.describe(state, browser);
    return this.#update(ownerIdOf(owner), (pending) => {
      const { link } = this.#find(pending, state);
      if (!isOpenTo(link, browser)) throw new SignInRefused(SPENT_LINK);
      link.browser = idOf(browser);
      return link.url;
    });
  }

  async takeCallback(answer: URLSearchParams, browser: string): Promise<Landing> {
    const { owner, link } = this.#find(
      await this.#read(answer.get("state") ?? ""),
      answer.get("state") ?? "",
    );
    if (link.browser !== idOf(browser)) throw new SignInRefused(OTHER_BROWSER);
    await this.#finish(owner, answer);
    return { owner, server: this.server.name };
  }

  async takePaste(owner: AccountOwner, address: string): Promise<void> {
    const query = /\?([^#\s"'>|]*)/.exec(address)?.[1] ?? "";
    const answer = new URLSearchParams(query.replaceAll("&amp;", "&"));
    const state = answer.get("state") ?? "";
    if (!STATE.test(state) || !(answer.has("code") || answer.has("error"))) {
      throw new SignInRefused(
        "That is not the address that a sign-in ends on. Copy all of it from the browser's address bar.",
      );
    }
    if (!this.isFor(state)) throw new SignInRefused("That address is from a sign-in to another server.");
    if (STATE.exec(state)?.[2] !== ownerIdOf(owner)) {
      throw new SignInRefused("That address is from someone else's link. Use your own.");
    }
    if (this.#find(await this.#read(state), state).link.hasLanding) throw new SignInRefused(OTHER_BROWSER);
    await this.#finish(owner, answer);
  }

  async #finish(owner: AccountOwner, answer: URLSearchParams): Promise<void> {
    const { credentials, log } = this.options;
    const ownerId = ownerIdOf(owner);
    const link = await this.#update(ownerId, (pending) => {
      const found = this.#find(pending, answer.get("state") ?? "").link;
      pending.links = pending.links.filter((other) => other !== found);
      return found;
    });
    const signIn = await finishAuthorisation(this.server, link, answer).catch((error) =>
      this.#refuse(error, link),
    );
    const name = accountName(this.server.name, ownerId);
    await exclusively(credentials, name, () => credentials.put(name, signIn));
    log.info({ server: this.server.name, person: owner.id, platform: owner.platform }, "signed in");

    const waits = await this.#update(ownerId, (pending) => {
      pending.links = [];
      return pending.waits.splice(0);
    });
    const event: SignedIn = { type: "signed_in", server: this.server.name, personId: owner.id };
    await Promise.all(
      waits.map(({ conversationId }) =>
        this.options
          .post?.(conversationId, `signed-in:${link.id}:${conversationId}`, event)
          // Its card's "New link" finds the sign-in, and carries on.
          .catch((err) =>
            log.warn({ conversation: conversationId, err }, "could not resume after a sign-in"),
          ),
      ),
    );
  }

  /** Only the error's code is passed on, since its text may quote what was sent. */
  async #refuse(error: unknown, link: Link): Promise<never> {
    const isRefusal = error instanceof AuthorisationRefused || error instanceof OAuthError;
    const code = isRefusal ? /^[\w ]{1,40}$/.exec(error.code)?.[0] : undefined;
    if (code && CLIENT_FAULTS.includes(code)) await this.clients.forget(link.registered);
    const { name } = this.server;
    this.options.log.warn({ server: name, code: code ?? (error as Error).name }, "sign-in failed");
    throw new SignInRefused(
      code ? `${name} refused the sign-in (${code}).` : `${name} did not complete the sign-in.`,
    );
  }

  #find({ owner, links }: Pending, state: string): { owner: AccountOwner; link: Link } {
    const link = links.find(({ id, audience }) => id === idOf(state) && audience === audienceOf(this.server));
    if (!owner || !link) throw new SignInRefused(SPENT_LINK);
    return { owner, link };
  }

  #read(state: string): Promise<Pending> {
    return readPending(this.options.credentials, pendingName(this.server.name, STATE.exec(state)?.[2] ?? ""));
  }

  #update<Result>(ownerId: string, edit: (pending: Pending) => Result): Promise<Result> {
    return updatePending(this.options.credentials, pendingName(this.server.name, ownerId), edit);
  }
}

const isOpenTo = (link: Link, browser: string): boolean =>
  link.hasLanding && (link.browser === undefined || link.browser === idOf(browser));
