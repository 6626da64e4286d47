// The server's answers, which docs/reference/api.md describes. Only types may cross, since no other code is served.
// Whatever these files import is compiled with the DOM's types too, so they must lead to no HTTP client.
import type { ShownEntry } from "../../transcript/read.js";

export type { Names as Room } from "../../places.js";
export type { PreviewEvent as Preview, Suggestion } from "../../transcript/entries.js";
export type { ConversationList } from "../../transcript/list.js";
export type { ShownConversation as Conversation } from "../../transcript/read.js";

export type Entry = ShownEntry;
export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
export type Action = EntryOf<"question">["actions"][number];
export type Form = NonNullable<Action["form"]>;
