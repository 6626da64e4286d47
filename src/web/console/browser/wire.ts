// The server's answers, which docs/api.md describes. Only types may cross, since no other code is served.
// Whatever these files import is compiled with the DOM's types too, so they must lead to no HTTP client.
import type { showEntry } from "../../transcript/read.js";

export type { Names as Room } from "../../places.js";
export type { PreviewEvent as Preview } from "../../transcript/entries.js";

export type Entry = ReturnType<typeof showEntry>;
export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
export type Action = EntryOf<"question">["actions"][number];
export type Form = NonNullable<Action["form"]>;
