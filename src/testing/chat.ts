import { existsSync } from "node:fs";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { type CallOutcome, latestAudit } from "../agent/calls/audit.js";
import { type BotFolder, readOwnTools, readSettings } from "../app/bot-folder.js";
import { openBackend } from "../app/open-backend.js";
import { startBot } from "../app/start.js";
import { loadEnvironment } from "../config/environment.js";
import { createLog } from "../config/log.js";
import { messageOf } from "../ports/errors.js";
import type { JsonObject } from "../ports/json.js";
import type { Log } from "../ports/log.js";
import { type Model, ModelError } from "../ports/model.js";
import { DEFAULT_MODEL } from "../ports/settings.js";
import type { Tool } from "../tools/define-tool.js";
import { checkTools } from "../tools/load.js";
import type { Message } from "./messages.js";
import { join, type Participant, type PersonOptions } from "./participant.js";
import { Room } from "./room.js";

export interface ChatOptions {
  /** A bot folder, of which only `errand.yaml`, `tools/`, `skills/` and `knowledge/` are read. */
  folder?: string;
  /** Instead of the folder's `errand.yaml`: the same keys, as YAML text or as an object. */
  settings?: string | object;
  /** Beside the folder's tools, and instead of those with the same names. */
  tools?: Tool[];
  /** With none, only commands work, such as `run`. */
  model?: Model;
  /** The variables that tools declared in `errand.yaml` see. Only `PATH` is inherited. */
  env?: Record<string, string>;
  /** Whose approvers' channels apply. Slack by default. */
  platform?: "slack" | "discord";
  /** The id of the workspace or server, for `access` rules. */
  server?: string;
  /** Silent by default. */
  log?: Log;
}

export interface ToolCall {
  tool: string;
  /** With secrets masked. */
  args: JsonObject;
  outcome: CallOutcome;
  /** Their ids. */
  approvers: string[];
}

export interface Chat {
  person(name: string, options?: PersonOptions): Participant;
  /** All of the bot's messages, oldest first. */
  readonly messages: Message[];
  /** The questions and approvals that wait. What only offers Undo or Share is only in `messages`. */
  readonly cards: Message[];
  /** The calls that have ended, oldest first, from the audit log. */
  calls(): Promise<ToolCall[]>;
  /** Stops the bot and deletes what it stored. */
  close(): Promise<void>;
}

/** Starts the real agent in this process, on a temporary store. */
export async function startChat(options: ChatOptions = {}): Promise<Chat> {
  const { platform = "slack", server = "test", log = createLog({ level: "silent", secrets: [] }) } = options;
  const room = new Room(platform, server);
  // It stands in for the bot folder, so that the real one's .env, mcp.json and data/ are out of reach.
  const scratch = await mkdtemp(resolve(tmpdir(), "errand-test-"));
  const removeScratch = (): Promise<void> => rm(scratch, { recursive: true, force: true });
  try {
    const borrowed = await borrow(resolve(options.folder ?? scratch), scratch, options);
    const environment = loadEnvironment(scratch, {});
    const backend = await openBackend({ folder: scratch, redisUrl: undefined, user: "bot", log });
    const model = options.model && watched(options.model, room.faults);
    const bot = await startBot({
      ...borrowed,
      folder: scratch,
      environment,
      mcpServers: [],
      adapters: [room],
      backend,
      modelServers: new Map(),
      // The one model stands in for every channel's.
      models:
        model && new Map([DEFAULT_MODEL, ...borrowed.settings.models.keys()].map((key) => [key, model])),
      log,
    });
    // Otherwise what a search finds would depend on the machine's speed.
    await bot.indexed().catch(async (error: unknown) => {
      await bot.stop();
      throw error;
    });
    return {
      person: (name, details) => join(room, name, details, backend.store),
      get messages() {
        return room.messages.all;
      },
      get cards() {
        return room.messages.waiting;
      },
      async calls() {
        const records = await latestAudit(backend.store, { limit: Number.POSITIVE_INFINITY });
        return records.map(({ tool, arguments: args, outcome, approvers }) => ({
          tool,
          args,
          outcome,
          approvers: approvers.map(({ id }) => id),
        }));
      },
      close: () => bot.stop().finally(removeScratch),
    };
  } catch (error) {
    await removeScratch();
    throw error;
  }
}

async function borrow(
  folder: string,
  scratch: string,
  { settings: given, tools: standIns = [], env }: ChatOptions,
): Promise<Pick<BotFolder, "settings" | "tools">> {
  checkTools(standIns, []);
  const read = readSettings(folder, given);
  const isKept = (name: string): boolean => !standIns.some((tool) => tool.name === name);
  // A declared tool that is replaced must not ask for its variables.
  const settings = { ...read, declared: new Map([...read.declared].filter(([name]) => isKept(name))) };
  const own = await readOwnTools(folder, settings, { PATH: process.env.PATH, ...env });
  for (const name of ["skills", "knowledge"]) {
    if (existsSync(resolve(folder, name))) {
      await symlink(resolve(folder, name), resolve(scratch, name), "junction");
    }
  }
  return { settings, tools: [...own.filter(({ name }) => isKept(name)), ...standIns] };
}

/** A script that runs out, or a failed assertion in one, must fail the test and not only the turn. */
function watched(model: Model, faults: unknown[]): Model {
  return {
    name: model.name,
    complete: (request, options) =>
      model.complete(request, options).catch((error: unknown) => {
        if (error instanceof ModelError || options.signal.aborted) throw error;
        faults.push(error);
        throw new ModelError("bad_request", messageOf(error));
      }),
  };
}
