import type { KnowledgeIndex, Summary } from "../../knowledge/index.js";
import type { Adapter } from "../../ports/adapter.js";
import { messageOf } from "../../ports/errors.js";
import type { Backend } from "../../ports/store.js";
import type { Skills } from "../../skills/index.js";
import type { McpSource } from "../../tools/mcp/index.js";
import { pause } from "../../util/async.js";
import type { HealthReport } from "./reports.js";

const INDEX_WAIT_MS = 1000;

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
  mcp: Pick<McpSource, "status"> | undefined;
  knowledge: Pick<KnowledgeIndex, "indexed">;
  skills: Pick<Skills, "list" | "problems">;
}

export class Health {
  #documents: Summary = { documents: 0, problems: [] };
  #indexing: Promise<void> | undefined;

  constructor(private readonly parts: Parts) {}

  /** The model and MCP servers are left out: another replica would fare no better with them. */
  async readiness() {
    const { phase, backend, sweepProblem } = this.parts;
    const { store } = backend;
    const [read, write] = await Promise.allSettled([store.count("health", 0, 1), store.checkWritable?.()]);
    const reachable = read.status === "fulfilled";
    const sweep = sweepProblem();
    const fault = write.status === "rejected" ? messageOf(write.reason) : sweep && `No timer fires: ${sweep}`;
    const problem = reachable ? fault : undefined;
    const adapters = this.parts.adapters.map((adapter) => ({
      platform: adapter.platform,
      ready: adapter.isReady(),
    }));
    return {
      ready: phase() === "running" && reachable && !problem && adapters.every(({ ready }) => ready),
      draining: phase() === "draining",
      adapters,
      store: { name: backend.name, reachable, problem },
    };
  }

  async report(): Promise<HealthReport> {
    const { model, mcp, skills } = this.parts;
    const [readiness] = await Promise.all([this.readiness(), this.#takeStock()]);
    const { documents: count, problems } = this.#documents;
    return {
      ...readiness,
      model,
      mcp: mcp?.status() ?? [],
      documents: { count, problems, indexing: this.#indexing !== undefined },
      skills: { count: skills.list().length, problems: skills.problems },
    };
  }

  /** Indexing can take minutes, and meanwhile the last figures stand. */
  async #takeStock(): Promise<void> {
    this.#indexing ??= this.parts.knowledge
      .indexed()
      .catch((error: unknown) => ({
        documents: 0,
        problems: [{ file: "knowledge/", reason: messageOf(error) }],
      }))
      .then((summary) => {
        this.#documents = summary;
        this.#indexing = undefined;
      });
    await Promise.race([this.#indexing, pause(INDEX_WAIT_MS)]);
  }
}
