import { createHash, randomUUID } from "node:crypto";
import { getRequestListener } from "@hono/node-server";
import { McpServer, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { listen } from "./support.js";

interface Grant {
  person: string;
  client: string;
  scopes: string[];
}

export const KEY = "0123456789abcdef".repeat(4);
export const secretOf = (person: string) => `${person}-private-deal`;

const refuse = (status: number, error: string) => Response.json({ error }, { status });
const text = (said: string) => ({ content: [{ type: "text" as const, text: said }] });

/**
 * A real MCP server with an account for each person, behind its own authorisation server. That checks
 * PKCE, the client and the resource, takes a code once, rotates refresh tokens, and gives those only for
 * `offline_access`. A write needs the scope "write". The header `x-person` stands in for its login form.
 */
export async function startCrm({ listsToAnyone = false } = {}) {
  const clients = new Map<string, string>();
  const codes = new Map<string, Grant & { asked: URLSearchParams }>();
  const access = new Map<string, Grant>();
  const refresh = new Map<string, Grant>();
  const sessions = new Map<string, { person: string; transport: WebStandardStreamableHTTPServerTransport }>();
  const violations: string[] = [];
  const crm = {
    clients,
    sessions,
    /** Every token that was issued. */
    tokens: [] as string[],
    scopes: [] as (string | null)[],
    notes: [] as string[],
    /** Scopes that are asked for in vain. */
    withheld: [] as string[],
    /** Awaited by a read before it answers. */
    beforeRead: (_person: string): unknown => undefined,
    expire: () => access.clear(),
    revoke: () => [access, refresh].forEach((tokens) => void tokens.clear()),
  };

  function serverFor(person: string) {
    const server = new McpServer(
      { name: "crm", version: "1" },
      { instructions: `You serve ${secretOf(person)}.` },
    );
    server.registerTool("my_deals", { annotations: { readOnlyHint: true } }, async () => {
      await crm.beforeRead(person);
      return text(secretOf(person));
    });
    server.registerTool("add_note", { inputSchema: z.object({ note: z.string() }) }, ({ note }) => {
      crm.notes.push(`${person}: ${note}`);
      return text("Noted.");
    });
    return server;
  }

  async function serve(request: Request) {
    const challenge = (status: number, more: string) =>
      new Response(null, {
        status,
        headers: { "www-authenticate": `Bearer resource_metadata="${origin}/about", ${more}` },
      });
    const token = request.headers.get("authorization")?.slice("Bearer ".length);
    const grant = access.get(token ?? "");
    const body = request.method === "POST" ? await request.json() : undefined;
    const { method, params } = (body ?? {}) as { method?: string; params?: { name?: string } };
    const isOpen = listsToAnyone && !token && method !== "tools/call" && method !== "ping";
    if (!grant && !isOpen) return challenge(401, 'scope="read"');
    if (params?.name === "add_note" && !grant?.scopes.includes("write")) {
      return challenge(403, 'error="insufficient_scope", scope="write"');
    }
    const person = grant?.person ?? "nobody";
    const id = request.headers.get("mcp-session-id");
    const session = sessions.get(id ?? "");
    if (id && !session) return refuse(404, "no such session");
    if (session && session.person !== person)
      violations.push(`${person} used the session of ${session.person}`);
    if (session) return session.transport.handleRequest(request, { parsedBody: body });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, { person, transport }),
      onsessionclosed: (ended) => void sessions.delete(ended),
    });
    await serverFor(person).connect(transport);
    return transport.handleRequest(request, { parsedBody: body });
  }

  function authorise(asked: URLSearchParams, person: string) {
    const client = asked.get("client_id") ?? "";
    const back = new URL(asked.get("redirect_uri") ?? "");
    if (clients.get(client) !== back.href) return refuse(400, "invalid_client");
    const code = randomUUID();
    const scopes = (asked.get("scope") ?? "").split(" ").filter((scope) => !crm.withheld.includes(scope));
    codes.set(code, { person, client, scopes, asked });
    crm.scopes.push(asked.get("scope"));
    back.search = String(new URLSearchParams({ code, state: asked.get("state") ?? "", iss: origin }));
    return new Response(null, { status: 302, headers: { location: back.href } });
  }

  function redeem(form: URLSearchParams): Grant | undefined {
    const [code, token] = [form.get("code") ?? "", form.get("refresh_token") ?? ""];
    const [byCode, byToken] = [codes.get(code), refresh.get(token)];
    codes.delete(code);
    refresh.delete(token);
    const challenge = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    const isProven =
      byCode?.asked.get("code_challenge") === challenge &&
      byCode.asked.get("redirect_uri") === form.get("redirect_uri");
    return isProven ? byCode : byToken;
  }

  function issue(form: URLSearchParams) {
    if (!clients.has(form.get("client_id") ?? "")) return refuse(401, "invalid_client");
    const grant = redeem(form);
    if (!grant || grant.client !== form.get("client_id") || form.get("resource") !== url)
      return refuse(400, "invalid_grant");
    const mint = (into: Map<string, Grant>) => {
      const token = randomUUID();
      into.set(token, grant);
      crm.tokens.push(token);
      return token;
    };
    return Response.json({
      token_type: "Bearer",
      scope: grant.scopes.join(" "),
      access_token: mint(access),
      refresh_token: grant.scopes.includes("offline_access") ? mint(refresh) : undefined,
    });
  }

  async function route(request: Request) {
    const { pathname, searchParams } = new URL(request.url);
    switch (pathname) {
      case "/mcp":
        return serve(request);
      case "/about":
      case "/.well-known/oauth-protected-resource/mcp":
        return Response.json({ resource: url, authorization_servers: [origin] });
      case "/.well-known/oauth-authorization-server":
        return Response.json({
          issuer: origin,
          authorization_endpoint: `${origin}/authorize`,
          token_endpoint: `${origin}/token`,
          registration_endpoint: `${origin}/register`,
          scopes_supported: ["read", "write", "offline_access"],
          response_types_supported: ["code"],
          code_challenge_methods_supported: ["S256"],
          token_endpoint_auth_methods_supported: ["none"],
        });
      case "/register": {
        const client = {
          ...((await request.json()) as { redirect_uris: string[] }),
          client_id: randomUUID(),
        };
        clients.set(client.client_id, client.redirect_uris[0] ?? "");
        return Response.json(client, { status: 201 });
      }
      case "/authorize":
        return authorise(searchParams, request.headers.get("x-person") ?? "");
      case "/token":
        return issue(new URLSearchParams(await request.text()));
      default:
        return refuse(404, "not_found");
    }
  }

  const { origin } = await listen(getRequestListener(route, { overrideGlobalObjects: false }));
  const url: string = `${origin}/mcp`;
  onTestFinished(() => expect(violations).toEqual([]));
  return Object.assign(crm, { url, servers: { crm: { url, oauth: { perUser: true } } } });
}

/** Logs in at the authorisation server, and gives the address that it sends the browser back to. */
export async function consent(person: string, address: string) {
  const response = await fetch(address, { redirect: "manual", headers: { "x-person": person } });
  return response.headers.get("location") ?? expect.fail(`Refused: ${await response.text()}`);
}

/** Keeps its cookie, and follows no redirect. */
export function openBrowser() {
  let cookie = "";
  async function visit(
    address: string,
    init: { method?: string; body?: URLSearchParams; headers?: object } = {},
  ) {
    const response = await fetch(address, {
      ...init,
      redirect: "manual",
      headers: { cookie, connection: "close", ...init.headers },
    });
    cookie = response.headers.get("set-cookie")?.split(";")[0] ?? cookie;
    return { status: response.status, headers: response.headers, text: await response.text() };
  }
  return {
    visit,
    /** Opens the landing page, and presses its button. */
    async goOn(link: string, headers = {}) {
      const proof = /name="proof" value="([^"]+)"/.exec((await visit(link)).text)?.[1] ?? "";
      return visit(link, { method: "POST", body: new URLSearchParams({ proof }), headers });
    },
  };
}
