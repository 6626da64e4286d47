import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Readable, Writable } from "node:stream";
import { hasChatPlatform } from "../../config/platforms.js";
import { setupError } from "../../config/problems.js";
import { loadVariables } from "../../config/variables.js";
import { writeBotFolder } from "./files.js";
import { type InitOptions, promptedInterview, silentInterview } from "./interview.js";
import { Questions } from "./questions.js";

export type { InitOptions };

export interface Terminal {
  input: Readable & { isTTY?: boolean };
  output: Writable & { isTTY?: boolean };
  env: NodeJS.ProcessEnv;
}

/** Writes nothing until every question is answered, and then only what is not there yet. */
export async function init(
  path: string,
  options: InitOptions,
  { input, output, env: given }: Terminal = {
    input: process.stdin,
    output: process.stdout,
    env: process.env,
  },
): Promise<void> {
  const folder = resolve(path);
  const env = { ...given };
  const problems = loadVariables(folder, env).problems();
  if (problems.length > 0) throw setupError(problems);

  const mayPrompt = input.isTTY && output.isTTY && !options.yes;
  const interview = mayPrompt ? promptedInterview({ input, output }) : silentInterview(output);
  const answers = await new Questions(interview, options, env).ask();
  interview.tell(writeBotFolder(folder, answers, Boolean(env.ERRAND_SECRET_KEY)).join("\n"));

  const hasPlatform = hasChatPlatform(answers.variables);
  const hasExample = existsSync(join(folder, "tools", "notes.ts"));
  const isHere = folder === process.cwd();
  // A clone puts no `errand` on the PATH.
  const errand = isHere && given.npm_lifecycle_event === "start" ? "npm start --" : "errand";
  const steps = [
    ...(isHere ? [] : [`cd ${/^[\w./-]+$/.test(path) ? path : `"${path}"`}`]),
    `${errand} chat     to try it here, starting with: ${hasExample ? "run add_note text=hello" : "tools"}`,
    `${errand} doctor   to check the set-up`,
    ...(hasPlatform ? [`${errand} start    to run the bot`] : []),
  ];
  interview.end(["Next:", ...steps].join("\n     "));
}
