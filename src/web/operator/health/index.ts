import { hostname } from "node:os";
import type { Summary } from "../../../knowledge/index.js";
import { messageOf } from "../../../ports/errors.js";
import { pause, within } from "../../../util/async.js";
import { iso } from "../places.js";
import { checksOf, storeCheck } from "./checks.js";
import { Outcomes } from "./outcomes.js";
import type { Parts } from "./parts.js";
import type { Check, HealthReport, Readiness, Replica } from "./report.js";
import { Roll } from "./roll.js";

const INDEX_WAIT_MS = 300;
/** Looking costs nothing: the store is told only of a change. */
const LOOK_MS = 1000;

export class Health {
  readonly outcomes = new Outcomes();
  readonly #roll: Roll;
  readonly #startedAt = iso(Date.now());
  #name = hostname();
  #checks: Check[] = [];
  #documents: Summary = { documents: 0, problems: [] };
  #indexing: Promise<void> | undefined;

  constructor(private readonly parts: Parts) {
    this.#roll = new Roll(parts.backend.store);
  }

  /** Keeps the other replicas told of this one, whenever the console is on. Gives the way to stop. */
  share(port: string, isConsoleOn: () => boolean): () => Promise<void> {
    this.#name = `${hostname()}:${port}`;
    const stopping = new AbortController();
    const { signal } = stopping;
    // Health itself says when the store fails.
    const tell = (): Promise<void> =>
      (isConsoleOn() && !signal.aborted ? this.#roll.tell(this.#describe()) : this.#roll.leave()).catch(
        () => undefined,
      );
    this.parts.onReload(tell);
    const telling = (async (): Promise<void> => {
      while (await pause(LOOK_MS, signal)) await tell();
      await tell();
    })();
    return () => {
      stopping.abort();
      return telling;
    };
  }

  /** The model and MCP servers are left out: another replica would fare no better with them. */
  async readiness(): Promise<Readiness> {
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
    const [readiness, others] = await Promise.all([
      this.readiness(),
      this.#roll.others(this.#name).catch(() => []),
      this.#takeStock(),
    ]);
    const { model, mcp, skills } = this.parts;
    const { documents: count, problems } = this.#documents;
    const own = this.#describe();
    const replicas = [{ ...own, checks: [...own.checks, storeCheck(readiness.store)] }, ...others];
    const states = replicas.flatMap(({ checks }) => checks.map(({ state }) => state));
    if (problems.length + skills.problems.length > 0) states.push("warning");
    return {
      ...readiness,
      state: (["failed", "warning"] as const).find((state) => states.includes(state)) ?? "ok",
      replicas,
      model,
      mcp: mcp?.status() ?? [],
      documents: { count, problems, indexing: this.#indexing !== undefined },
      skills: { count: skills.list().length, problems: skills.problems },
    };
  }

  /** A check that is only a state gets the time at which that was first seen. */
  #describe(): Replica {
    const now = iso(Date.now());
    this.#checks = checksOf(this.parts, this.outcomes).map((check) => {
      if (check.at || check.state === "idle") return check;
      const { kind, name, note } = check;
      const before = this.#checks.find(
        (each) => each.kind === kind && each.name === name && each.note === note,
      );
      return { ...check, at: before?.at ?? now };
    });
    const settings = this.parts.settings();
    return {
      name: this.#name,
      startedAt: this.#startedAt,
      seenAt: now,
      settings: settings && { ...settings, loadedAt: iso(settings.loadedAt) },
      checks: this.#checks,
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
    await within(INDEX_WAIT_MS, this.#indexing);
  }
}
