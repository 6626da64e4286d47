import type { Json, JsonObject } from "../../ports/json.js";
import { ModelError } from "../../ports/model.js";
import { ErrorResponse } from "../error-response.js";
import { asJsonText, asObject, asObjects, asText } from "../loose-json.js";
import { type Listener, type Outcome, type ReplyReader, readUsage, type ServerEvent } from "../protocol.js";
import { sourcesMissingFrom, webSourcesIn } from "./citations.js";

interface Slot {
  index: Json | undefined;
  item: JsonObject;
  done: boolean;
}

export class ResponsesReader implements ReplyReader {
  progress: ReplyReader["progress"] = "open";

  readonly #slots: Slot[] = [];
  #response: JsonObject = {};
  #text = "";
  #startsMessage = false;

  constructor(private readonly listener: Listener) {}

  take(event: ServerEvent): void {
    if (event === "done") return;
    if (/reasoning|arguments/.test(asText(event.type))) this.listener.unseen(asText(event.delta));
    switch (event.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
        this.#write(asText(event.delta));
        break;
      case "response.output_item.added":
        this.#slots.push({ index: event.output_index, item: asObject(event.item), done: false });
        this.#startsMessage ||= asObject(event.item).type === "message";
        break;
      case "response.function_call_arguments.delta":
      case "response.function_call_arguments.done": {
        const { item } = this.#slotOf(event);
        item.arguments = event.arguments ?? asText(item.arguments) + asText(event.delta);
        break;
      }
      case "response.output_item.done": {
        const slot = this.#slotOf(event);
        const item = asObject(event.item);
        slot.item = { ...slot.item, ...item, arguments: item.arguments || slot.item.arguments || "" };
        slot.done = true;
        break;
      }
      case "response.completed":
        this.#close(asObject(event.response));
        break;
      case "response.incomplete":
        this.#close({ ...asObject(event.response), status: "incomplete" });
        break;
      case "response.failed":
        throw new ErrorResponse(event.response);
      default:
        if (Array.isArray(event.output)) this.#close(event);
    }
  }

  finish(): Outcome {
    const streamed = this.#slots.map((slot) => slot.item);
    const listed = asObjects(this.#response.output);
    // Encrypted reasoning is sure only in the streamed items, but some servers stream few items or none.
    const items = listed.length > streamed.length ? listed : streamed;
    if (!this.#text) {
      for (const item of items.filter(({ type }) => type === "message")) this.#writeMessage(item);
    }
    this.#startsMessage = true;
    this.#write(sourcesMissingFrom(this.#text, [...streamed, ...listed]));
    const outline = items.flatMap(toOutline);
    return {
      calls: items
        .filter(({ type }) => type === "function_call")
        .map((item) => ({
          id: asText(item.call_id),
          name: asText(item.name),
          arguments: asJsonText(item.arguments),
        })),
      truncated: this.#response.status === "incomplete",
      usage: readUsage(this.#response.usage),
      replay: outline.some(mustReturn) ? { outline } : undefined,
      webSources: webSourcesIn([...streamed, ...listed]),
    };
  }

  /** Some servers give every item the same index, and some proxies give every event a new id. */
  #slotOf({ output_index: index, item_id, item }: JsonObject): Slot {
    const id = item_id ?? asObject(item).id;
    const open = this.#slots.filter((slot) => !slot.done && slot.index === index);
    const known = open.find((slot) => id && slot.item.id === id) ?? open.at(-1);
    if (known) return known;
    const slot: Slot = { index, item: {}, done: false };
    this.#slots.push(slot);
    return slot;
  }

  #close(response: JsonObject): void {
    if (response.status === "failed") throw new ErrorResponse(response);
    if (asObject(response.incomplete_details).reason === "content_filter") {
      throw new ModelError("filtered", 'The server ended the reply with "content_filter".');
    }
    this.#response = response;
    this.progress = "closed";
  }

  #writeMessage({ content }: JsonObject): void {
    this.#startsMessage = true;
    for (const part of asObjects(content)) this.#write(asText(part.text ?? part.refusal));
  }

  #write(text: string): void {
    if (!text) return;
    this.listener.text(this.#text && this.#startsMessage ? `\n\n${text}` : text);
    this.#text += text;
    this.#startsMessage = false;
  }
}

function mustReturn({ type, phase }: JsonObject): boolean {
  return type === "reasoning" || type === "web_search_call" || Boolean(phase);
}

/** Reasoning and searches are kept. Of other items only the place and id are, as the message holds the rest. */
function toOutline(output: JsonObject): JsonObject[] {
  const { type, id, phase, summary, content, encrypted_content, status, action } = output;
  const identity = id ? { id } : undefined;
  if (type === "web_search_call") {
    return [{ type, ...identity, status: status ?? "completed", ...(action ? { action } : {}) }];
  }
  if (type === "message" || type === "function_call") {
    return [{ type, ...identity, ...(phase ? { phase } : {}) }];
  }
  if (type !== "reasoning") return [];
  const item = { type, ...identity, summary: summary ?? [] };
  if (encrypted_content) return [{ ...item, encrypted_content }];
  // With neither, the item only points to something that the server did not store.
  return asObjects(content).length > 0 ? [{ ...item, content: asObjects(content) }] : [];
}
