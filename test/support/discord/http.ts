import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import type { Fault, Upload } from "../workplace.js";
import { ApiError } from "./errors.js";

/** `input` is the JSON body, or the query of a GET. No result means 204. */
export type Handler = (input: unknown, first: string, second: string, files: Upload[]) => object | undefined;

interface Options {
  token: string;
  routes: Record<string, Handler>;
  violations: string[];
  /** Told of each request before it is served. */
  intercept(route: string, body: Buffer): Promise<Fault | undefined>;
}

/** Authorises, routes and answers REST requests. */
export function serveRest({ token, routes, violations, intercept }: Options) {
  async function serve(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    const { route, parameters } = routeOf(request.method, url.pathname);
    const body = await buffer(request);
    const fault = await intercept(route, body);
    if (fault?.type === "server_error") {
      return send(response, 500, { message: "Internal Server Error", code: 0 });
    }
    if (fault?.type === "rate_limit") return sendRateLimit(response, fault.retryAfterSeconds);

    let status = 200;
    let result: object | undefined;
    try {
      const handler = routes[route];
      if (!handler) throw new ApiError("unknownRoute");
      const authorized = route.includes(":token") || request.headers.authorization === `Bot ${token}`;
      if (!authorized) throw new ApiError("unauthorized");
      const [first = "", second = ""] = parameters;
      const { input, files } = await decode(body, request.headers["content-type"]);
      result = handler(input ?? Object.fromEntries(url.searchParams), first, second, files);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.malformed) violations.push(`${route}: ${error.message}`);
      status = error.status;
      result = { message: error.message, code: error.code };
    }
    if (fault?.type === "lost_reply") response.destroy();
    else send(response, status, result);
  }

  return (request: IncomingMessage, response: ServerResponse) => {
    serve(request, response).catch((error) => {
      // A bot that dies halfway through a request has done nothing wrong.
      if (request.complete) violations.push(`${request.method} could not be served: ${error}`);
      response.destroy();
    });
  };
}

async function decode(body: Buffer, type = ""): Promise<{ input: unknown; files: Upload[] }> {
  if (!type.startsWith("multipart/")) {
    return { input: body.length ? JSON.parse(String(body)) : undefined, files: [] };
  }
  const form = await new Response(body, { headers: { "content-type": type } }).formData();
  const files: Upload[] = [];
  for (const [field, file] of form) {
    if (typeof file === "string" || !/^files\[\d]$/.test(field)) continue;
    const [mimeType = ""] = file.type.split(";");
    files.push({ name: file.name, mimeType, bytes: new Uint8Array(await file.arrayBuffer()) });
  }
  return { input: JSON.parse(String(form.get("payload_json") ?? "{}")), files };
}

function routeOf(method: string | undefined, pathname: string) {
  const segments = decodeURIComponent(pathname)
    .replace(/^\/api\/v10/, "")
    .split("/");
  const hasToken = segments[1] === "interactions" || segments[1] === "webhooks";
  const parameters: string[] = [];
  const pattern = segments.map((segment, index) => {
    const isToken = hasToken && index === 3;
    if (!isToken && !/^\d+$/.test(segment)) return segment;
    parameters.push(segment);
    return isToken ? ":token" : ":id";
  });
  return { route: `${method} ${pattern.join("/")}`, parameters };
}

function sendRateLimit(response: ServerResponse, seconds: number) {
  response.setHeaders(
    new Map([
      ["retry-after", String(Math.ceil(seconds))],
      ["x-ratelimit-limit", "5"],
      ["x-ratelimit-remaining", "0"],
      ["x-ratelimit-reset-after", String(seconds)],
      ["x-ratelimit-scope", "user"],
    ]),
  );
  send(response, 429, { message: "You are being rate limited.", retry_after: seconds, global: false });
}

function send(response: ServerResponse, status: number, body: object | undefined) {
  if (body) response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  else response.writeHead(204).end();
}
