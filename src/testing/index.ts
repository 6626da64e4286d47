// Public as "errand/testing". It imports no test framework, so it works under any.
export type { Upload } from "../agent/blobs/uploads.js";
export { type Chat, type ChatOptions, startChat, type ToolCall } from "./chat.js";
export type { Message } from "./messages.js";
export type { Participant, PersonOptions } from "./participant.js";
export { type ScriptedModel, type ScriptedReply, scriptedModel } from "./scripted-model.js";
