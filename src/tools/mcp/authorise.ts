import {
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientInformation,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  RegistrationRejectedError,
} from "@modelcontextprotocol/client";
import type { RemoteServer } from "../../config/mcp.js";
import { messageOf } from "../../ports/errors.js";
import { fetchThrough, ProxyError } from "../../util/proxy/index.js";
import { diagnose } from "./failures.js";
import { joinScopes } from "./scopes.js";
import { audienceOf, configuredClient, OAUTH_TIMEOUT_MS, oauthFetch, type StoredSignIn } from "./sign-in.js";

// The authorisation code flow with PKCE, in two halves that different processes may run.

/** A client that was registered by hand has a fixed redirect address. */
export const REGISTERED_PORT = 8976;

/** A sign-in that waits for its browser to come back. */
export interface Authorisation {
  /** Where the browser goes. */
  url: string;
  redirectUrl: string;
  verifier: string;
  discovery: OAuthDiscoveryState;
  /** Absent if mcp.json names the client. */
  registered?: OAuthClientInformation;
}

interface Beginning {
  redirectUrl: string;
  state: string;
  /** Beside those that mcp.json or the server names. */
  moreScope?: string;
  /** Without one, a client is registered. */
  registered?: OAuthClientInformation;
}

type Held = Partial<Authorisation & Pick<StoredSignIn, "tokens">> & { redirectUrl: string; state?: string };

/** The authorisation server sent the browser back with no code. */
export class AuthorisationRefused extends Error {
  constructor(readonly code: string) {
    super(`It was refused (${code}).`);
  }
}

export async function beginAuthorisation(server: RemoteServer, beginning: Beginning): Promise<Authorisation> {
  const { redirectUrl, state, moreScope } = beginning;
  const held: Held = { redirectUrl, state, registered: beginning.registered };
  const { resourceMetadataUrl, scope: asked } = await challengeOf(server);
  const scope = joinScopes(server.oauth.scope ?? asked, moreScope);
  await auth(providerFor(server, held), {
    serverUrl: server.url,
    resourceMetadataUrl,
    scope,
    fetchFn: oauthFetch(server),
  });
  const { url, verifier, discovery, registered } = held;
  if (!url || !verifier || !discovery) throw new Error("It gave no address to sign in at.");
  return {
    url,
    redirectUrl,
    verifier,
    discovery,
    registered: server.oauth.clientId ? undefined : registered,
  };
}

/** `answer` is the query that the browser came back with. Its `state` is the caller's to check. */
export async function finishAuthorisation(
  server: RemoteServer,
  begun: Authorisation,
  answer: URLSearchParams,
): Promise<StoredSignIn> {
  const authorizationCode = answer.get("code");
  if (!authorizationCode) {
    throw new AuthorisationRefused(/^\w{1,40}$/.exec(answer.get("error") ?? "")?.[0] ?? "no code was given");
  }
  const held: Held = { ...begun };
  const scope = new URL(begun.url).searchParams.get("scope") ?? undefined;
  const iss = answer.get("iss") ?? undefined;
  await auth(providerFor(server, held), {
    serverUrl: server.url,
    scope,
    fetchFn: oauthFetch(server),
    authorizationCode,
    iss,
  });
  const { tokens } = held;
  if (!tokens) throw new Error("It gave no token.");
  const { discovery, registered } = begun;
  return { audience: audienceOf(server), discovery, tokens, registered, scope, since: Date.now() };
}

/** The cause and the fix in Errand's own words, where it has any. */
export function explainAuthorisation(error: unknown, server: RemoteServer): string | undefined {
  if (error instanceof ProxyError) return error.message;
  if (error instanceof TypeError && error.cause) return diagnose(error, server).summary;
  if (error instanceof RegistrationRejectedError || /dynamic client registration/i.test(messageOf(error))) {
    const otherwise = server.oauth.perUser ? "" : ', or send a token in "headers"';
    return (
      "It does not let Errand register itself. Create an OAuth app there and put its clientId " +
      `and clientSecret under "oauth" in mcp.json${otherwise}.`
    );
  }
  return undefined;
}

function providerFor(server: RemoteServer, held: Held): OAuthClientProvider {
  return {
    redirectUrl: held.redirectUrl,
    clientMetadata: {
      client_name: "Errand",
      redirect_uris: [held.redirectUrl],
      // Only with these spelt out does the SDK ask for `offline_access`.
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    sdkLogger: { warn() {} },
    state: () => held.state ?? "",
    clientInformation: () => held.registered ?? configuredClient(server),
    saveClientInformation: (registered) => void Object.assign(held, { registered }),
    discoveryState: () => held.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(held, { discovery }),
    codeVerifier: () => held.verifier ?? "",
    saveCodeVerifier: (verifier) => void Object.assign(held, { verifier }),
    tokens: () => undefined,
    saveTokens: (tokens) => void Object.assign(held, { tokens }),
    redirectToAuthorization({ protocol, href }) {
      if (!/^https?:$/.test(protocol)) throw new Error("Its sign-in address is not a web page.");
      held.url = href;
    },
  };
}

/** A server's refusal says where to sign in, and for which scopes. */
async function challengeOf(server: RemoteServer): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const headers = new Headers(server.headers);
  headers.set("content-type", "application/json");
  headers.set("accept", "application/json, text/event-stream");
  const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" });
  const request = server.transport === "sse" ? {} : { method: "POST", body };
  const signal = AbortSignal.timeout(OAUTH_TIMEOUT_MS);
  // Not `oauthFetch`, which would wait for the end of an event stream.
  const response = await fetchThrough(server.proxies, server.url, {
    ...request,
    headers,
    signal,
    redirect: "manual",
  });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}
