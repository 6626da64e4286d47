import { request } from "node:http";
import { createParser } from "eventsource-parser";
import { onTestFinished } from "vitest";
import { stage } from "../../support/scene.js";

export const TOKEN = "a-token-that-is-long-enough";
export const WEB_ENV = { PORT: "0", ERRAND_API_TOKEN: TOKEN };
export const CONSOLE = "http: {console: true}\n";

export type Item = Record<string, unknown> & { id: string; type: string };
type Body = Record<"entries" | "waiting" | "events" | "conversations", Item[]> & {
  id: string;
  request: string;
  outcome: Item;
  error: { code: string; message: string };
};

export function clientOf(url: string) {
  const authorization = `Bearer ${TOKEN}`;

  /** On node:http, since fetch will not send another Host. */
  function ask(path: string, sent?: object | string, headers: Record<string, string> = {}) {
    return new Promise<{ status?: number; text: string; body: Body; headers: object }>((resolve, reject) => {
      const options = { method: sent ? "POST" : "GET", headers: { authorization, ...headers }, agent: false };
      request(new URL(path, url), options, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        const body = text.startsWith("{") ? JSON.parse(text) : {};
        resolve({ status: response.statusCode, text, body, headers: response.headers });
      })
        .on("error", reject)
        .end(typeof sent === "object" ? JSON.stringify(sent) : sent);
    });
  }

  function conversation(name: string, channel?: string) {
    const at = (rest: string, query = "") =>
      `/api/conversations/${name}${rest}?${query}${channel ? `&channel=${channel}` : ""}`;
    const post = async (rest: string, sent: object, key?: string) =>
      (await ask(at(rest, "wait=20"), sent, key ? { "idempotency-key": key } : {})).body;
    return {
      read: async (query = "") => (await ask(at("", query))).body,
      send: (person: string, text: string) => ask(at("/messages"), { person, text }),
      say: (person: string, text: string, key?: string) => post("/messages", { person, text }, key),
      answer: (person: string, card: Item, action: string, key?: string) =>
        post(`/interactions/${card.interaction}`, { person, action }, key),
      edit: (person: string, card: Item, values: unknown) =>
        post(`/interactions/${card.interaction}`, { person, action: "edit", values }),
      cancel: (person: string) => post("/cancel", { person }),
      async follow(headers = {}, query = "") {
        const events: Item[] = [];
        const hangUp = new AbortController();
        onTestFinished(() => hangUp.abort());
        const { body } = await fetch(new URL(at("/events", query), url), {
          headers: { authorization, ...headers },
          signal: hangUp.signal,
        });
        const parser = createParser({
          onEvent: ({ id, event, data }) => events.push({ ...JSON.parse(data), id, type: event }),
        });
        const ended = body
          ?.pipeThrough(new TextDecoderStream())
          .pipeTo(new WritableStream({ write: (chunk) => parser.feed(chunk) }))
          .catch(() => undefined);
        return { events, ended };
      },
    };
  }
  return { ask, conversation };
}

export async function stageWeb(options: Parameters<typeof stage<"slack">>[0] = {}) {
  const scene = await stage({ yaml: CONSOLE, ...options, env: { ...WEB_ENV, ...options.env } });
  /** Of the replica that started last. */
  const client = () => clientOf(String(scene.logs.findLast(({ msg }) => msg === "listening")?.url));
  return { ...scene, ...client(), client };
}
