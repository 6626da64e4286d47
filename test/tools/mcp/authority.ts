import { createHash, randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { listen, scriptedServer, sendJson } from "./support.js";

export const REGISTERED = { clientId: "by-hand", clientSecret: "its-long-secret" };

/**
 * An MCP server behind its own authorisation server. That is as strict as any: it checks PKCE, the
 * client and the resource, rotates refresh tokens, and revokes everything if one is used twice.
 */
export async function startAuthority({ registers = true, publish = (own: string) => own } = {}) {
  const mcp = scriptedServer();
  const redirects = new Map<string, string>();
  const codes = new Map<string, URLSearchParams>();
  let current: { access_token: string; refresh_token: string } | undefined;
  const state = { refreshes: 0, isDown: false, denies: false, scopes: [] as (string | null)[] };

  function authorise(query: URLSearchParams, response: ServerResponse) {
    const back = new URL(query.get("redirect_uri") ?? "");
    const client = query.get("client_id") ?? "";
    if (client !== REGISTERED.clientId && redirects.get(client) !== back.href) {
      return sendJson(response, 400, {});
    }
    const code = randomUUID();
    codes.set(code, query);
    state.scopes.push(query.get("scope"));
    const outcome: Record<string, string> = state.denies ? { error: "access_denied" } : { code };
    back.search = String(new URLSearchParams({ ...outcome, state: query.get("state") ?? "", iss: origin }));
    response.writeHead(302, { location: back.href }).end();
  }

  function isGranted(form: URLSearchParams) {
    if (form.get("grant_type") === "refresh_token") {
      state.refreshes++;
      return form.get("refresh_token") === current?.refresh_token;
    }
    const asked = codes.get(form.get("code") ?? "");
    const challenge = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    return (
      asked?.get("code_challenge") === challenge && asked.get("redirect_uri") === form.get("redirect_uri")
    );
  }

  async function issue(request: IncomingMessage, response: ServerResponse) {
    const form = new URLSearchParams(await text(request));
    if (state.isDown) return sendJson(response, 503, "down");
    const basic = `Basic ${btoa(`${REGISTERED.clientId}:${REGISTERED.clientSecret}`)}`;
    if (request.headers.authorization !== basic && !redirects.has(form.get("client_id") ?? "")) {
      return sendJson(response, 401, { error: "invalid_client" });
    }
    const isValid = form.get("resource") === url && isGranted(form);
    current = isValid ? { access_token: randomUUID(), refresh_token: randomUUID() } : undefined;
    if (!current) return sendJson(response, 400, { error: "invalid_grant" });
    sendJson(response, 200, { ...current, token_type: "Bearer", expires_in: 3600 });
  }

  const listener = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", origin);
    switch (pathname) {
      case "/mcp":
        if (current && request.headers.authorization === `Bearer ${current.access_token}`) {
          return mcp.handle(request, response);
        }
        return sendJson(
          response,
          401,
          {},
          { "www-authenticate": `Bearer resource_metadata="${origin}/about", scope="crm"` },
        );
      case "/about":
        return sendJson(response, 200, { resource: url, authorization_servers: [origin] });
      case "/.well-known/oauth-authorization-server":
        return sendJson(response, 200, {
          issuer: origin,
          authorization_endpoint: `${origin}/authorize`,
          token_endpoint: `${origin}/token`,
          registration_endpoint: registers ? `${origin}/register` : undefined,
          response_types_supported: ["code"],
          code_challenge_methods_supported: ["S256"],
          token_endpoint_auth_methods_supported: ["client_secret_basic", "none"],
        });
      case "/register": {
        const client = { ...JSON.parse(await text(request)), client_id: randomUUID() };
        redirects.set(client.client_id, client.redirect_uris[0]);
        return sendJson(response, 201, client);
      }
      case "/authorize":
        return authorise(searchParams, response);
      case "/token":
        return issue(request, response);
      default:
        return sendJson(response, 404, {});
    }
  });
  const origin: string = publish(listener.origin);
  const url: string = `${origin}/mcp`;

  return Object.assign(state, {
    url,
    mcp,
    expire: () => Object.assign(current ?? {}, { access_token: randomUUID() }),
    revoke: () => (current = undefined),
  });
}
