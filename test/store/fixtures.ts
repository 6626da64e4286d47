import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Redis } from "ioredis";
import { expect, onTestFinished } from "vitest";
import { checkRedis } from "../../src/cli/doctor/storage.js";
import type { Append, Commit, JournalChange, Store } from "../../src/ports/store.js";
import { openRedis, type RedisOptions } from "../../src/store/redis/index.js";
import { openSqlite } from "../../src/store/sqlite/index.js";

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
export const CHANNEL = "0a11";
export const ID = `${CHANNEL}-thread`;
export const JOURNAL = `${CHANNEL}-facts`;

/** For tests and polls that start a process or run thousands of jobs, which a busy machine makes slow. */
export const PATIENT = { timeout: 120_000 };

/** A conversation in each of the shards in turn. */
export const spreadId = (index: number) => `${(index % 256).toString(16).padStart(2, "0")}ff-${index}`;
export const range = (length: number) => Array.from({ length }, (_, index) => index);

export function anAppend(fields: Partial<Append> = {}): Append {
  return {
    conversationId: ID,
    key: randomUUID(),
    event: "hello",
    dueAt: 100,
    maxDepth: 100,
    onlyIfKnown: false,
    ...fields,
  };
}

export function aCommit(fields: Partial<Commit> = {}): Commit {
  return {
    conversationId: ID,
    expected: undefined,
    revision: randomUUID(),
    state: "state",
    consumed: 0,
    onlyIfCaughtUp: false,
    dueAt: undefined,
    keepMs: HOUR,
    journals: [],
    audit: { records: [], keepMs: HOUR },
    cards: { put: [], remove: [] },
    ...fields,
  };
}

const LATER = Date.now() + HOUR;
export const anEntry = (id: string, fields: object = {}) => ({ id, expiresAt: LATER, ...fields });

export function appendEntry(id: string, fields: object = {}): JournalChange {
  return { type: "append", journal: JOURNAL, entry: anEntry(id, fields) };
}

/** Commits on top of whatever is stored. */
export async function save(store: Store, fields: Partial<Commit> = {}) {
  const { revision } = await store.load(fields.conversationId ?? ID);
  return store.commit(aCommit({ expected: revision, ...fields }));
}

export async function collect<Item>(items: AsyncIterable<Item>) {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export function setupError(message: RegExp) {
  return expect.objectContaining({ name: "SetupError", message: expect.stringMatching(message) });
}

export function recordingLog() {
  const lines = { debug: [] as string[], info: [] as string[], warn: [] as string[], error: [] as string[] };
  const into = (level: string[]) => (fields: object, message: string) => {
    level.push(`${message} ${JSON.stringify(fields)}`);
  };
  return {
    lines,
    debug: into(lines.debug),
    info: into(lines.info),
    warn: into(lines.warn),
    error: into(lines.error),
  };
}

/** A worker whose steps last until the test finishes them, or until they are lost. */
export function heldWorker() {
  const steps: { id: string; lost: AbortSignal; finish(): void }[] = [];
  const nudges: string[] = [];
  return {
    steps,
    nudges,
    stepped: () => steps.map((step) => step.id),
    step: (id: string, lost: AbortSignal) =>
      new Promise<void>((finish) => {
        steps.push({ id, lost, finish });
        lost.addEventListener("abort", () => finish());
      }),
    nudge: (id: string) => void nudges.push(id),
  };
}

export function closedAfterTest<Resource extends { close(): unknown }>(resource: Resource) {
  onTestFinished(async () => void (await resource.close()));
  return resource;
}

export async function openTestRedis(url: string, options: Partial<RedisOptions> = {}) {
  const log = recordingLog();
  return { ...closedAfterTest(await openRedis({ url, log, ...options })), log };
}

export async function openTestSqlite(directory: string, options: { readOnly?: boolean } = {}) {
  const log = recordingLog();
  return { ...closedAfterTest(await openSqlite({ directory, log, ...options })), log };
}

export function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "errand-store-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** A plain client, to see what the store did or to change the server behind its back. */
export function inspect(url: string) {
  const client = new Redis(url);
  onTestFinished(() => client.disconnect());
  return client;
}

/** Runs replica.ts in a process of its own, on a Redis URL or a SQLite folder. */
export function spawnReplica(location: string, env: Record<string, string | undefined> = {}) {
  const script = fileURLToPath(new URL("replica.ts", import.meta.url));
  const jiti = fileURLToPath(new URL("../../node_modules/jiti/lib/jiti-cli.mjs", import.meta.url));
  const child = spawn(process.execPath, [jiti, script, location], {
    env: { ...process.env, ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  return { child, lines, exited, kill };
}

/** What the agent does before a write. */
export async function commitAndCheck(store: Store, conversationId = ID) {
  const revision = randomUUID();
  await save(store, { conversationId, revision });
  return store.isReplicated?.(conversationId, revision);
}

/** What `errand doctor` says of a Redis, as "status: message". */
export async function doctor(url: string) {
  const findings = await collect(checkRedis(".", url, recordingLog()));
  return findings.map(({ status, message }) => `${status}: ${message}`);
}
