import { SEARCH_KNOWLEDGE } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { disconnect, listAccounts } from "../accounts/commands.js";
import { revoke } from "../grants/commands.js";
import { forget, listMemory, reset } from "../memory/commands.js";
import { scopeOf } from "../runtime/conversation.js";
import type { CommandReply } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import { cancel, listSchedules } from "../schedules/commands.js";
import { NO_MODEL } from "../turn/rounds.js";
import type { Turn } from "../turn/state.js";
import { hintFor } from "./near-miss.js";
import type { Command } from "./parse.js";
import { approvals, audit, help, listTools, status, usage } from "./reports.js";
import { proposeRun, RUN_USAGE } from "./run.js";

/** The commands that change nothing. */
export const REPORTS = {
  help,
  tools: listTools,
  status,
  memory: listMemory,
  usage,
  audit,
  approvals,
  accounts: listAccounts,
  schedules: listSchedules,
};

export const isReport = (name: string): name is keyof typeof REPORTS => Object.hasOwn(REPORTS, name);

export async function runCommand(turn: Turn, job: Job): Promise<void> {
  const { command = { name: "help" } } = turn;
  const given = command.name === "run" && (command.pairs ?? command.args);
  if (command.name === "run" && command.tool && given) {
    return job.report(await proposeRun(turn, command.tool, given, job));
  }
  const offered = command.name === "search" ? job.tools.offer(scopeOf(turn, job.current())) : [];
  const hint = hintFor(turn.text, offered);
  if (hint) return job.report({ type: "command_done", turnId: turn.id, markdown: hint });
  if (turn.text.trim() && offered.some(({ name }) => name === SEARCH_KNOWLEDGE)) {
    return job.report(
      await proposeRun(turn, SEARCH_KNOWLEDGE, { query: clip(turn.text, 500), limit: 3 }, job),
    );
  }
  return job.report({ type: "command_done", turnId: turn.id, ...(await replyTo(command, turn, job)) });
}

function replyTo(command: Command, turn: Turn, job: Job): CommandReply | Promise<CommandReply> {
  if (command.name === "forget") return forget(command.targets, turn, job);
  if (command.name === "cancel") return cancel(command.scheduleId, turn, job);
  if (command.name === "disconnect") return disconnect(command.server, turn, job);
  if (command.name === "revoke") return revoke(command.grantId, turn, job);
  if (command.name === "run") return { markdown: RUN_USAGE };
  if (command.name === "search") return { markdown: NO_MODEL };
  if (command.name === "reset") return reset(turn, job);
  return REPORTS[command.name](turn, job);
}
