import {
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformation,
  type OAuthDiscoveryState,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { digest } from "../../agent/index.js";
import type { McpServerConfig, RemoteServer } from "../../config/mcp.js";
import type { Shelf } from "../../ports/store.js";
import { pause } from "../../util/async.js";
import { MissingKey } from "../../util/keyring.js";
import { fetchThrough, ProxyError } from "../../util/proxy/index.js";
import { AnswerTooLarge, readWhole } from "./limit.js";
import { exclusively } from "./lock.js";
import { addsScope, joinScopes } from "./scopes.js";

export const OAUTH_TIMEOUT_MS = 15_000;
const SAVE_TRIES = 5;
const PASSING_ERRORS = ["server_error", "temporarily_unavailable", "too_many_requests"];

/** Kept on the shelf under the server's name, or a person's `accountName`. */
export interface StoredSignIn {
  /** From `audienceOf`. */
  audience: string;
  discovery: OAuthDiscoveryState;
  /** Absent if mcp.json names the client. */
  registered?: OAuthClientInformation;
  tokens: OAuthTokens;
  /** What was asked for, which may be more than was given. */
  scope?: string;
  /** What the server has since turned a shared sign-in away for. The next login asks for it. */
  lacks?: string;
  since?: number;
}

/** Which sign-in, where it is a person's own. */
interface Personal {
  name: string;
  /** A later sign-in under that name is not this one. */
  since: number | undefined;
  /** The authorisation server no longer knows the client. */
  onClientRefused(): Promise<void>;
}

export const scopesOf = ({ scope, tokens }: StoredSignIn): string | undefined =>
  joinScopes(scope, tokens.scope);

export async function readSignIn(
  server: RemoteServer,
  shelf: Shelf,
  name: string,
): Promise<StoredSignIn | undefined> {
  const stored = (await shelf.get(name)) as StoredSignIn | undefined;
  return stored?.audience === audienceOf(server) ? stored : undefined;
}

/** Tokens never follow a name to another URL or client. */
export const audienceOf = ({ url, oauth }: RemoteServer): string => digest([url, oauth.clientId ?? ""], 32);

export const configuredClient = ({ oauth }: RemoteServer): OAuthClientInformation | undefined =>
  oauth.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;

export const hasOwnToken = (server: McpServerConfig): boolean =>
  server.transport !== "stdio" && new Headers(server.headers).has("authorization");

export function oauthFetch({ proxies }: RemoteServer): FetchLike {
  return async (url, init) => {
    const signal = AbortSignal.timeout(OAUTH_TIMEOUT_MS);
    const response = await fetchThrough(proxies, url, { ...init, signal });
    return new Response(response.body && (await readWhole(response.body)), response);
  };
}

/** The request was not sent, or was turned away, and a token cannot be had just now. */
export class SignInUnavailable extends Error {
  override readonly name = "SignInUnavailable";
}

/** The request was turned away with `insufficient_scope`. */
export class LacksScope extends Error {
  override readonly name = "LacksScope";

  constructor(
    readonly requiredScope: string | undefined,
    readonly wasAskedFor: boolean,
  ) {
    super("Its sign-in lacks a scope.");
  }
}

/** Puts a server's stored token on its requests, and refreshes it. It never removes a sign-in. */
export class SignIn {
  readonly name: string;
  /** The latest request carried a token. */
  isInUse = false;
  #renewing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: RemoteServer,
    private readonly shelf: Shelf,
    private readonly personal?: Personal,
  ) {
    this.name = personal?.name ?? server.name;
  }

  /** For one session. */
  wrap(fetch: FetchLike): FetchLike {
    // Reading it each time makes a sign-out count at once. A server that needs none is spared that.
    let isAnonymous = false;
    return async (url, init) => {
      const send = async (token: string | undefined): Promise<Response> => {
        // A person's session is never carried on as nobody's.
        if (this.personal && !token) return new Response(null, { status: 401 });
        isAnonymous = token === undefined;
        this.isInUse = !isAnonymous;
        const headers = new Headers(init?.headers);
        if (token) headers.set("authorization", `Bearer ${token}`);
        const response = await fetch(url, { ...init, headers });
        if (response.status === 403 && init?.method === "POST") await this.#checkScope(response);
        return response;
      };
      const token = isAnonymous ? undefined : (await this.#read())?.tokens.access_token;
      const response = await send(token);
      if (response.status !== 401) return response;
      const renewed = await this.#replace(token);
      return renewed ? send(renewed) : response;
    };
  }

  /** A refresh that is cut off may have used up the old token without saving the new one. */
  async settled(): Promise<void> {
    await this.#renewing;
  }

  async #read(): Promise<StoredSignIn | undefined> {
    const stored = await readSignIn(this.server, this.shelf, this.name).catch((error) => {
      throw new SignInUnavailable(
        error instanceof MissingKey
          ? error.message
          : "Its sign-in cannot be read. Check Redis, or who owns data/mcp.",
      );
    });
    if (stored && this.personal && stored.since !== this.personal.since) {
      throw new SignInUnavailable("They have just signed in anew. Try again.");
    }
    return stored;
  }

  async #checkScope(response: Response): Promise<void> {
    const { error, scope } = extractWWWAuthenticateParams(response);
    if (error !== "insufficient_scope") return;
    const seen = await this.#read();
    if (seen && !this.personal && addsScope(seen.lacks, scope)) {
      const note = async (): Promise<void> => {
        const stored = await this.#read();
        if (stored) await this.shelf.put(this.name, { ...stored, lacks: joinScopes(stored.lacks, scope) });
      };
      // If this fails, the next refusal notes it.
      await exclusively(this.shelf, this.name, note).catch(() => {});
    }
    throw new LacksScope(scope, !addsScope(seen?.scope, scope));
  }

  /** A token other than the refused one, if there is any to be had. */
  #replace(refused: string | undefined): Promise<string | undefined> {
    const renewal = this.#renewing.then(async () => {
      const seen = await this.#read();
      if (!seen || seen.tokens.access_token !== refused) return seen?.tokens.access_token;
      // A refresh token that is used twice can revoke the whole sign-in.
      return exclusively(this.shelf, this.name, async () => {
        const stored = await this.#read();
        if (!stored || stored.tokens.access_token !== refused) return stored?.tokens.access_token;
        return this.#refresh(stored);
      });
    });
    this.#renewing = renewal.catch(() => {});
    return renewal.catch((error) => {
      if (error instanceof SignInUnavailable) throw error;
      const why = error instanceof AnswerTooLarge || error instanceof ProxyError ? `${error.message} ` : "";
      throw new SignInUnavailable(`Its sign-in could not be refreshed just now. ${why}Errand keeps trying.`);
    });
  }

  async #refresh(stored: StoredSignIn): Promise<string | undefined> {
    const { discovery, registered } = stored;
    const refreshToken = stored.tokens.refresh_token;
    const clientInformation = registered ?? configuredClient(this.server);
    if (!refreshToken || !clientInformation) return undefined;
    try {
      const tokens = await refreshAuthorization(discovery.authorizationServerUrl, {
        metadata: discovery.authorizationServerMetadata,
        resource: discovery.resourceMetadata?.resource,
        clientInformation,
        refreshToken,
        fetchFn: oauthFetch(this.server),
      });
      await this.#save({ ...stored, tokens });
      return tokens.access_token;
    } catch (error) {
      if (error instanceof OAuthError && error.code === "invalid_client")
        await this.personal?.onClientRefused();
      if (error instanceof OAuthError && !PASSING_ERRORS.includes(error.code)) return undefined;
      throw error;
    }
  }

  /** The old refresh token is spent, so this is worth more than one try. */
  async #save(signIn: StoredSignIn, tries = SAVE_TRIES): Promise<void> {
    try {
      await this.shelf.put(this.name, signIn);
    } catch (error) {
      if (tries === 1) throw error;
      await pause(500);
      await this.#save(signIn, tries - 1);
    }
  }
}
