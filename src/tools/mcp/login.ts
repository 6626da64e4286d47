import { randomBytes } from "node:crypto";
import {
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  RegistrationRejectedError,
} from "@modelcontextprotocol/client";
import type { RemoteServer } from "../../config/mcp.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Shelf } from "../../ports/store.js";
import { clip, oneLine } from "../../util/text.js";
import { type Callback, listenForCallback, type Terminal } from "./callback.js";
import { diagnose, withoutSecrets } from "./failures.js";
import { exclusively } from "./lock.js";
import { audienceOf, configuredClient, OAUTH_TIMEOUT_MS, oauthFetch, type StoredSignIn } from "./sign-in.js";

/** A client that was registered by hand has a fixed redirect address. */
const REGISTERED_PORT = 8976;

/** The authorisation code flow with PKCE. An earlier sign-in stays until this one has succeeded. */
export async function logIn(server: RemoteServer, credentials: Shelf, terminal: Terminal): Promise<void> {
  const state = randomBytes(24).toString("base64url");
  const { clientId, callbackPort = clientId ? REGISTERED_PORT : 0 } = server.oauth;
  const callback = await listenForCallback(callbackPort, state);
  const signIn = await authorise(server, state, callback, terminal)
    .catch((error) => Promise.reject(explain(error, server)))
    .finally(callback.close);
  await exclusively(credentials, server.name, () => credentials.put(server.name, signIn));
}

/** Says whether there was a sign-in. */
export async function logOut(name: string, credentials: Shelf): Promise<boolean> {
  if (!(await credentials.list()).has(name)) return false;
  await exclusively(credentials, name, () => credentials.remove(name));
  return true;
}

async function authorise(
  server: RemoteServer,
  state: string,
  callback: Callback,
  terminal: Terminal,
): Promise<StoredSignIn> {
  const configured = configuredClient(server);
  const held: Partial<StoredSignIn> & { verifier?: string } = {};
  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: "Errand",
      redirect_uris: [callback.url],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    sdkLogger: { warn() {} },
    state: () => state,
    clientInformation: () => held.registered ?? configured,
    saveClientInformation: (registered) => void Object.assign(held, { registered }),
    discoveryState: () => held.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(held, { discovery }),
    codeVerifier: () => held.verifier ?? "",
    saveCodeVerifier: (verifier) => void Object.assign(held, { verifier }),
    tokens: () => undefined,
    saveTokens: (tokens) => void Object.assign(held, { tokens }),
    redirectToAuthorization({ protocol, href }) {
      if (!/^https?:$/.test(protocol)) throw new Error("Its sign-in address is not a web page.");
      terminal.print(
        `Sign in to ${server.name} at:\n\n  ${href}\n\nIf your browser is on another machine, it ends on ` +
          `a page that does not load, at ${callback.url}. Paste that page's whole address here.`,
      );
      terminal.openBrowser(href);
    },
  };

  const { resourceMetadataUrl, scope: asked } = await challengeOf(server);
  const { scope = asked } = server.oauth;
  const options = { serverUrl: server.url, resourceMetadataUrl, scope, fetchFn: oauthFetch };
  await auth(provider, options);
  const answer = await callback.answer(terminal);
  const authorizationCode = answer.get("code");
  if (!authorizationCode) throw new Error(`It was refused (${answer.get("error") ?? "no code was given"}).`);
  await auth(provider, { ...options, authorizationCode, iss: answer.get("iss") ?? undefined });

  const { registered, discovery, tokens } = held;
  if (!discovery || !tokens) throw new Error("It gave no token.");
  return { audience: audienceOf(server), discovery, tokens, registered: configured ? undefined : registered };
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
  const response = await fetch(server.url, { ...request, headers, signal, redirect: "manual" });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

function explain(error: unknown, server: RemoteServer): SetupError {
  if (error instanceof SetupError) return error;
  const failed = `Could not sign in to ${server.name}.`;
  if (error instanceof TypeError && error.cause) {
    return new SetupError(`${failed} ${diagnose(error, server).summary}`);
  }
  if (error instanceof RegistrationRejectedError || /dynamic client registration/i.test(messageOf(error))) {
    return new SetupError(
      `${failed} It does not let Errand register itself. Create an OAuth app there and put its clientId ` +
        'and clientSecret under "oauth" in mcp.json, or send a token in "headers".',
    );
  }
  const said = clip(oneLine(withoutSecrets(messageOf(error), server)), 300);
  return new SetupError(`${failed} ${said.replace(/\.?$/, ".")} Check its entry in mcp.json, and try again.`);
}
