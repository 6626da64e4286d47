import OpenAI, { APIConnectionError, APIError, type ClientOptions } from "openai";
import { VERSION } from "openai/version";
import { messageOf, SetupError } from "../ports/errors.js";
import { parseJson } from "../ports/json.js";
import { ModelError } from "../ports/model.js";
import { type LightResponse, lightFetch } from "../util/light-fetch.js";
import type { Proxies } from "../util/proxy/index.js";
import { ErrorResponse } from "./error-response.js";
import { readEvents } from "./events.js";
import type { EventReader } from "./protocol.js";

const OPENAI_URL = "https://api.openai.com/v1";
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface ConnectionOptions {
  /** Needed at OpenAI only. */
  apiKey?: string;
  baseUrl?: string;
  proxies?: Proxies;
  /** The longest silence allowed, before the first byte or between two. */
  idleTimeoutMs: number;
}

export class Connection {
  readonly #client: OpenAI;
  readonly #idleTimeoutMs: number;

  constructor(options: ConnectionOptions) {
    this.#client = createClient(options);
    this.#idleTimeoutMs = Math.min(options.idleTimeoutMs, LONGEST_TIMER_MS);
  }

  /** Sends one request, and resolves once `reader` has taken a whole reply. */
  async exchange(path: string, body: object, reader: EventReader, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const request = new AbortController();
    const abort = (): void => request.abort(signal.reason);
    signal.addEventListener("abort", abort);
    const idle = setTimeout(() => {
      request.abort(
        new ModelError("stalled", `The server sent nothing for ${this.#idleTimeoutMs / 1000} s.`),
      );
    }, this.#idleTimeoutMs);

    try {
      // The SDK's own stream hides the end marker and keep-alives, and ends in silence when cut.
      const sent = this.#client.post(path, { body, signal: request.signal });
      const response = (await sent.asResponse().catch(rethrowWithBody)) as unknown as LightResponse;
      idle.refresh();
      for await (const event of readEvents(response.body, () => idle.refresh())) {
        request.signal.throwIfAborted();
        reader.take(event);
        if (reader.progress === "closed") return;
      }
      throw new ModelError("cut_off", "The stream ended before the reply did.");
    } catch (error) {
      const failure = request.signal.aborted ? request.signal.reason : error;
      if (failure instanceof APIConnectionError) throw this.#unreachable(failure);
      const lostOnlyUsage = reader.progress === "answered" && isInterruption(failure);
      if (!lostOnlyUsage) throw failure;
    } finally {
      clearTimeout(idle);
      signal.removeEventListener("abort", abort);
    }
  }

  #unreachable(error: Error): ModelError {
    let root = error;
    while (root.cause instanceof Error) root = root.cause;
    const reason = messageOf(root instanceof AggregateError ? root.errors[0] : root);
    return new ModelError("unreachable", `Cannot reach ${new URL(this.#client.baseURL).host}: ${reason}`);
  }
}

function isInterruption(error: unknown): boolean {
  return error instanceof ModelError && (error.code === "cut_off" || error.code === "stalled");
}

/** The SDK with no retries, timer or log of its own. */
function createClient({ apiKey, baseUrl, proxies }: ConnectionOptions): OpenAI {
  checkKey(apiKey, baseUrl);
  const url = parseBaseUrl(baseUrl || OPENAI_URL);
  // In place of the SDK's, which take in OPENAI_CUSTOM_HEADERS and other variables.
  const headers = new Headers({
    accept: "application/json",
    "content-type": "application/json",
    "user-agent": `OpenAI/JS ${VERSION}`,
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  });
  async function fetch(target: string, init: RequestInit): Promise<LightResponse> {
    const response = await lightFetch(target, { ...init, headers }, proxies);
    if (response.ok) return response;
    // Of an error the SDK keeps only `body.error`, which many servers do not use.
    const said = await response.text().catch(messageOf);
    return { ...response, text: async () => JSON.stringify({ error: parseJson(said) ?? said }) };
  }
  return new OpenAI({
    apiKey: "unused",
    baseURL: url.origin + url.pathname,
    defaultQuery: Object.fromEntries(url.searchParams),
    logLevel: "off",
    maxRetries: 0,
    timeout: LONGEST_TIMER_MS,
    fetch: fetch as unknown as ClientOptions["fetch"],
  });
}

function rethrowWithBody(error: unknown): never {
  throw error instanceof APIError && error.status
    ? new ErrorResponse(error.error, error.status, error.headers)
    : error;
}

function checkKey(apiKey: string | undefined, baseUrl: string | undefined): void {
  if (!apiKey && !baseUrl) {
    throw new SetupError("Set OPENAI_API_KEY, or set OPENAI_BASE_URL to a server that needs no key.");
  }
  if (apiKey && /[^!-~]/.test(apiKey)) {
    throw new SetupError("OPENAI_API_KEY holds a space or a character that no key has. Copy it again.");
  }
}

function parseBaseUrl(baseUrl: string): URL {
  const url = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new SetupError("OPENAI_BASE_URL must be an http or https URL, such as http://localhost:11434/v1.");
  }
  if (url.username || url.password) {
    throw new SetupError("OPENAI_BASE_URL must not hold a user or password. Put the key in OPENAI_API_KEY.");
  }
  return url;
}
