import { isObject, type Json, type JsonObject, parseJson } from "../../ports/json.js";
import type { ToolRequest } from "../../ports/model.js";
import { asJsonText, asNumber, asObject, asText } from "../loose-json.js";

/** A piece of a call or, once the pieces are joined, all of it. What was not sent is empty. */
interface Piece extends ToolRequest {
  index: number | undefined;
  extra: Json | undefined;
}

/** Joins tool-call deltas. Servers omit or repeat each of index, id and name, so no one of them decides. */
export class CallAssembler {
  readonly calls: Piece[] = [];

  add(delta: JsonObject): void {
    const { name, arguments: args } = asObject(delta.function);
    const piece: Piece = {
      index: asNumber(delta.index),
      id: asText(delta.id),
      name: asText(name),
      arguments: asJsonText(args),
      extra: delta.extra_content ?? undefined,
    };
    const call = this.#ownerOf(piece);
    if (!call) {
      if (piece.id || piece.name || piece.arguments) this.calls.push(piece);
      return;
    }

    if (!startsObject(piece.arguments) || !isWhole(call.arguments)) {
      call.arguments += piece.arguments;
    } else if (restates(call, piece)) {
      call.arguments = piece.arguments;
    } else {
      this.calls.push({ ...piece, index: call.index, id: piece.id || call.id, name: call.name });
      return;
    }
    call.id ||= piece.id;
    call.name ||= piece.name;
    call.extra ??= piece.extra;
  }

  #ownerOf({ index, id, name }: Piece): Piece | undefined {
    const atIndex = this.calls.filter((call) => index === undefined || call.index === index);
    const call = atIndex.findLast((each) => id && each.id === id) ?? atIndex.at(-1);
    if (!call || (name && call.name && name !== call.name)) return undefined;
    // A few servers make up an id for every chunk, so a new one alone does not end an unfinished call.
    const hasNewId = id && call.id && id !== call.id;
    return hasNewId && (name || isWhole(call.arguments)) ? undefined : call;
  }
}

/** A second object for one call: the same again as a recap, or the real one after an empty placeholder. */
function restates(call: Piece, piece: Piece): boolean {
  if (piece.arguments === call.arguments) return call.id !== "" || piece.index !== undefined;
  return call.id !== "" && call.arguments === "{}";
}

function startsObject(args: string): boolean {
  return args.trimStart().startsWith("{");
}

function isWhole(args: string): boolean {
  return args.trimEnd().endsWith("}") && isObject(parseJson(args));
}
