import type { CommandReply } from "../inputs.js";
import type { Job } from "../services.js";
import type { Turn } from "../state.js";
import { forget, listMemory, reset } from "./memory.js";
import type { Command } from "./parse.js";
import { approvals, audit, help, listTools, status, usage } from "./reports.js";
import { proposeRun, RUN_USAGE } from "./run.js";

export async function runCommand(turn: Turn, job: Job): Promise<void> {
  const { command = { name: "help" } } = turn;
  if (command.name === "run" && command.tool && command.pairs) {
    return job.report(await proposeRun(turn, command.tool, command.pairs, job));
  }
  return job.report({ type: "command_done", turnId: turn.id, ...(await replyTo(command, turn, job)) });
}

function replyTo(command: Command, turn: Turn, job: Job): CommandReply | Promise<CommandReply> {
  if (command.name === "forget") return forget(command.targets, turn, job);
  if (command.name === "run") return { markdown: RUN_USAGE };
  return { help, tools: listTools, status, memory: listMemory, usage, audit, approvals, reset }[command.name](
    turn,
    job,
  );
}
