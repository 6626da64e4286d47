import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** An MCP server with its own OAuth. Each run has another access token, so a stored one must be refreshed. */
export async function startCrm(accessToken) {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, origin);
    const body = await text(request);
    const send = (status, json, headers) => {
      response.writeHead(status, { "content-type": "application/json", connection: "close", ...headers });
      response.end(JSON.stringify(json));
    };
    switch (pathname) {
      case "/about":
        return send(200, { resource: url, authorization_servers: [origin] });
      case "/.well-known/oauth-authorization-server":
        return send(200, {
          issuer: origin,
          authorization_endpoint: `${origin}/authorize`,
          token_endpoint: `${origin}/token`,
          registration_endpoint: `${origin}/register`,
          response_types_supported: ["code"],
          code_challenge_methods_supported: ["S256"],
        });
      case "/register":
        return send(201, { ...JSON.parse(body), client_id: "errand" });
      case "/authorize":
        return send(
          302,
          {},
          { location: `${query.get("redirect_uri")}?code=code&state=${query.get("state")}` },
        );
      case "/token": {
        const form = Object.fromEntries(new URLSearchParams(body));
        const isGranted = form.code === "code" || form.refresh_token === "refresh";
        if (!isGranted || form.client_id !== "errand" || form.resource !== url) {
          return send(400, { error: "invalid_grant" });
        }
        return send(200, { access_token: accessToken, refresh_token: "refresh", token_type: "Bearer" });
      }
      case "/mcp": {
        if (request.headers.authorization !== `Bearer ${accessToken}`) {
          return send(401, {}, { "www-authenticate": `Bearer resource_metadata="${origin}/about"` });
        }
        if (request.method !== "POST") return send(405, {});
        const { id, method } = JSON.parse(body);
        if (id === undefined) return send(202, {});
        return RESULTS[method] ? send(200, { jsonrpc: "2.0", id, result: RESULTS[method] }) : send(404, {});
      }
      default:
        return send(404, {});
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const url = `${origin}/mcp`;
  return { origin, url, close: () => server.close().closeAllConnections() };
}

const RESULTS = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "crm", version: "1" },
  },
  "tools/list": { tools: [{ name: "customer", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "Ada Lovelace, gold tier" }] },
};
