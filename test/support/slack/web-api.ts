import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import type { Fault } from "../workplace.js";
import type { Args, Context } from "./method.js";
import { METHODS } from "./methods.js";
import { demand, Refusal } from "./refusal.js";
import { BOT_TOKEN } from "./team.js";

export const APP_TOKEN = "xapp-stand-in";

/** About one post a second in each channel, with short bursts allowed. */
const POSTS = { count: 4, windowMs: 4000 };

function argsOf(request: IncomingMessage, body: string): Args {
  if (!request.headers["content-type"]?.startsWith("application/json")) {
    return Object.fromEntries(new URLSearchParams(body));
  }
  return Object.fromEntries(
    Object.entries(JSON.parse(body)).map(([name, value]) => [
      name,
      typeof value === "string" ? value : JSON.stringify(value),
    ]),
  );
}

/** What all Web API methods share: tokens, scopes, rate tiers and injected faults. */
export class WebApi {
  readonly violations: string[] = [];
  appToken = APP_TOKEN;
  /** Requests by method, refused ones included. */
  readonly calls = new Map<string, number>();
  /** The error with which a method answers, for as long as it is listed. */
  readonly refusals = new Map<string, string>();
  /** The method of each request that was over its rate tier. */
  readonly rateLimited: string[] = [];
  /** The seconds for which a method's next request is told to wait. */
  readonly limitOnce = new Map<string, number>();
  /** Told the channel after each request to create or change a message. */
  onWrite: ((channel: string) => void) | undefined;
  readonly #recent = new Map<string, number[]>();

  constructor(
    private readonly context: Context,
    public enforceRates: boolean,
    private readonly intercept: (action: "post" | "edit", args: Args) => Promise<Fault | undefined>,
  ) {}

  async serve(request: IncomingMessage, response: ServerResponse) {
    const name = request.url?.replace("/api/", "") ?? "";
    const args = argsOf(request, await text(request));
    this.calls.set(name, (this.calls.get(name) ?? 0) + 1);
    const action = METHODS[name]?.action;
    const fault = action && (await this.intercept(action, args));
    if (fault?.type === "server_error") return void response.writeHead(500).end();
    const wait = fault?.type === "rate_limit" ? fault.retryAfterSeconds : this.#secondsToWait(name, args);
    if (wait !== undefined) {
      return void response
        .writeHead(429, { "retry-after": String(wait) })
        .end('{"ok":false,"error":"ratelimited"}');
    }
    const result = this.#run(name, args, request.headers.authorization?.replace("Bearer ", "") ?? args.token);
    if (action) this.onWrite?.(args.channel ?? "");
    if (fault?.type === "lost_reply") return void request.socket.destroy();
    const scopes = [...this.context.scopes].join(",");
    response.writeHead(200, { "content-type": "application/json", "x-oauth-scopes": scopes });
    response.end(JSON.stringify(result));
  }

  #run(name: string, args: Args, token: string | undefined) {
    try {
      const method = METHODS[name];
      demand(method, "unknown_method", "no such method");
      if (token !== BOT_TOKEN && token !== this.appToken) throw new Refusal("invalid_auth");
      if ((token === this.appToken) !== name.startsWith("apps.")) throw new Refusal("not_allowed_token_type");
      const refusal = this.refusals.get(name);
      if (refusal) throw new Refusal(refusal);
      demand(
        !method.scope || this.context.scopes.has(method.scope),
        "missing_scope",
        `needs ${method.scope}`,
      );
      return { ok: true, ...method.run(args, this.context) };
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal("invalid_arguments", String(error));
      if (refusal.violation) this.violations.push(`${name}: ${refusal.code}: ${refusal.violation}`);
      return { ok: false, error: refusal.code, needed: refusal.needed };
    }
  }

  #secondsToWait(name: string, args: Args) {
    const once = this.limitOnce.get(name);
    if (this.limitOnce.delete(name)) return once;
    const isPost = name === "chat.postMessage";
    const { count, windowMs } = isPost ? POSTS : { count: METHODS[name]?.perMinute, windowMs: 60_000 };
    if (!this.enforceRates || !count) return undefined;
    const key = isPost ? `${name}:${args.channel}` : name;
    const now = Date.now();
    const recent = (this.#recent.get(key) ?? []).filter((at) => at > now - windowMs);
    if (recent.length >= count) {
      this.rateLimited.push(name);
      return Math.ceil((Math.min(...recent) + windowMs - now) / 1000);
    }
    this.#recent.set(key, [...recent, now]);
    return undefined;
  }
}
