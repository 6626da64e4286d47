import type { KnowledgeIndex } from "../../../knowledge/index.js";
import type { Adapter } from "../../../ports/adapter.js";
import type { Backend } from "../../../ports/store.js";
import type { Skills } from "../../../skills/index.js";
import type { McpSource } from "../../../tools/mcp/index.js";

/** A reload replaces some of these, so each is read at each use. */
export interface Parts {
  phase(): "starting" | "running" | "draining";
  adapters: Adapter[];
  sweepProblem(): string | undefined;
  /** Of the bot folder's files. `problem` says why what is saved now is not in use. */
  settings(): { version: string; loadedAt: number; problem?: string } | undefined;
  /** After each try at a reload, whether or not it succeeded. */
  onReload(listener: () => void): void;
  backend: Backend;
  model: string | undefined;
  /** With their keys in the settings. */
  models(): { key: string; name: string }[];
  mcp: Pick<McpSource, "status"> | undefined;
  knowledge: Pick<KnowledgeIndex, "indexed">;
  skills: Pick<Skills, "list" | "problems">;
}
