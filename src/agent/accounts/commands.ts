import { bullets, code, day } from "../../util/wording.js";
import type { CommandReply } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import type { Asker, Turn } from "../turn/state.js";
import { ownerOf } from "./privacy.js";

const NONE = "No tool server here has an account for each person.";

export async function listAccounts(
  turn: Asker,
  { tools }: Pick<Job, "tools">,
  heading = "**Your accounts**\n",
): Promise<CommandReply> {
  const accounts = (await tools.accounts?.list(ownerOf(turn))) ?? [];
  const lines = accounts.map(({ server, since }) =>
    since === undefined
      ? `${code(server)}: not signed in. I'll send a link when a request of yours needs it.`
      : `${code(server)}: signed in since ${day(since)}. ${code(`disconnect ${server}`)} ends that.`,
  );
  return { markdown: lines.length > 0 ? heading + bullets(lines) : NONE, whisper: true };
}

export async function disconnect(
  typed: string,
  turn: Turn,
  { tools }: Pick<Job, "tools">,
): Promise<CommandReply> {
  const owner = ownerOf(turn);
  const accounts = (await tools.accounts?.list(owner)) ?? [];
  const { server } = accounts.find((account) => account.server.toLowerCase() === typed) ?? {};
  const hadOne = server !== undefined && (await tools.accounts?.disconnect(owner, server));
  const markdown = hadOne
    ? `You are signed out of ${code(server)}.`
    : `You are not signed in to ${code(typed)}. \`accounts\` lists where you are.`;
  return { markdown, whisper: true };
}
