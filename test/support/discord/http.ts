import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import type { Fault } from "../workplace.js";
import { ApiError } from "./errors.js";
import type { Handler } from "./routes.js";

interface Options {
  token: string;
  routes: Record<string, Handler>;
  violations: string[];
  /** Told of each request before it is served. */
  intercept(route: string): Promise<Fault | undefined>;
}

/** Authorises, routes and answers REST requests. */
export function serveRest({ token, routes, violations, intercept }: Options) {
  async function serve(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    const { route, parameters } = routeOf(request.method, url.pathname);
    const body = await text(request);
    const fault = await intercept(route);
    if (fault?.type === "server_error")
      return send(response, 500, { message: "Internal Server Error", code: 0 });
    if (fault?.type === "rate_limit") return sendRateLimit(response, fault.retryAfterSeconds);

    let status = 200;
    let result: object | undefined;
    try {
      const handler = routes[route];
      if (!handler) throw new ApiError("unknownRoute");
      const authorized = route.includes(":token") || request.headers.authorization === `Bot ${token}`;
      if (!authorized) throw new ApiError("unauthorized");
      const [first = "", second = ""] = parameters;
      result = handler(body ? JSON.parse(body) : Object.fromEntries(url.searchParams), first, second);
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
