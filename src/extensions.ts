// What is needed to write a tool, an adapter, a store or a model. A tool file gets this as "errand".
export { z } from "zod";
export { formFor } from "./agent/approvals/forms.js";
export {
  type Adapter,
  DeliveryError,
  type Intake,
  type Parcel,
  type Workspace,
} from "./ports/adapter.js";
export type { Card, Content, Form, FormField } from "./ports/content.js";
export { RefusedError, SetupError } from "./ports/errors.js";
export type {
  Address,
  Attachment,
  ClickEvent,
  MessageEvent,
  Person,
  Place,
  PlatformEvent,
  Remark,
} from "./ports/events.js";
export type { Log } from "./ports/log.js";
export { type Model, ModelError, type ModelReply, type ModelRequest } from "./ports/model.js";
export {
  type Append,
  type Backend,
  type Commit,
  DEDUPLICATION_MS,
  type JournalEntry,
  MAX_BOOKMARKS,
  MAX_JOURNAL_ENTRIES,
  type Scheduler,
  type Shelf,
  type Snapshot,
  type Store,
  type Worker,
} from "./ports/store.js";
export { defineTool, type Tool, type ToolContext, ToolError } from "./tools/define-tool.js";
export { ToolFile } from "./tools/results/tool-file.js";
