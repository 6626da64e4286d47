#!/usr/bin/env node
import { createRequire } from "node:module";
import { inspect } from "node:util";
import { Command, Option } from "commander";
import { CALL_OUTCOMES } from "../agent/calls/audit.js";
import { SetupError } from "../ports/errors.js";
import type { AuditOptions } from "./audit.js";
import type { ImportOptions } from "./backup.js";
import type { DoctorOptions } from "./doctor/index.js";
import type { EvalOptions } from "./eval.js";
import { PLATFORM_FLAGS } from "./init/flags.js";
import type { InitOptions } from "./init/index.js";
import type { SearchOptions } from "./search.js";

const require = createRequire(import.meta.url);
const { version, description } = require("../../package.json") as { version: string; description: string };

const program: Command = new Command("errand")
  .description(`${description}\nThe working directory is the bot folder.`)
  .version(version)
  .showHelpAfterError()
  .hook("preAction", async (_program, command) => {
    const folder: string = command === init ? command.processedArgs[0] : process.cwd();
    await (await import("./proxy.js")).adoptProxies(folder);
  });

const init = program
  .command("init")
  .description("make a bot folder, or complete one; nothing is overwritten")
  .argument("[folder]", "where", ".")
  .option("-y, --yes", "ask nothing, as when there is no terminal")
  .option("--openai", "use a model at OpenAI")
  .addOption(new Option("--base-url <url>", "use a model on another server").conflicts("openai"))
  .option("--model <name>", "or set OPENAI_MODEL")
  .option("--api-key <key>", "or set OPENAI_API_KEY")
  .option("--context-tokens <count>", "the model's context size")
  .option("--no-check", "try no token and no model")
  .action(async (folder: string, options: InitOptions) =>
    (await import("./init/index.js")).init(folder, options),
  );
for (const flag of PLATFORM_FLAGS) init.addOption(flag);

program
  .command("doctor")
  .description("check the set-up, and say how to fix what is wrong; safe beside a running bot")
  .addOption(
    new Option("--context-probe <mode>", "how much of the model's context to try; auto spares a paid server")
      .choices(["auto", "full", "skip"])
      .default("auto"),
  )
  .option("--try-cards", "have Slack check each kind of card, form and view; nothing is posted")
  .option("--timeout <duration>", "each check's time limit, such as 5m")
  .option("--json", "JSON Lines")
  .action(async (options: DoctorOptions) => {
    // Tool files may print as they load.
    if (options.json) globalThis.console = new console.Console(process.stderr);
    const isHealthy = await (await import("./doctor/index.js")).doctor(process.cwd(), options);
    if (!isHealthy) process.exitCode = 1;
  });

program
  .command("start")
  .description("run the bot on Slack and Discord")
  .action(async () => (await import("./start.js")).start(process.cwd()));

program
  .command("chat")
  .description("talk to the bot in this terminal, or pipe lines to it")
  .action(async () => (await import("./chat.js")).chat(process.cwd()));

program
  .command("console")
  .description("try the bot in a browser, with no chat platform")
  .action(async () => (await import("./console.js")).serveConsole(process.cwd()));

program
  .command("eval")
  .description("score the bot on the cases in evals/*.yaml; no write is really run")
  .argument("[filter...]", "only cases with one of these in their name or their file's")
  .option("--repeat <count>", "how often to run each case", "1")
  .option("--model <name>", "one of errand.yaml's models, or another on the default model's server")
  .option("--concurrency <count>", "how many cases to run at once", "1")
  .option("--json", "one JSON object instead of a table")
  .action(async (filters: string[], options: EvalOptions) => {
    // Tools may print.
    globalThis.console = new console.Console(process.stderr);
    const hasPassed = await (await import("./eval.js")).evaluate(process.cwd(), filters, options);
    if (!hasPassed) process.exitCode = 1;
  });

program
  .command("search")
  .description("search the documents in knowledge/")
  .argument("<words...>")
  .option("--channel <channel>", "only what this channel may see")
  .option("--limit <count>", "how many passages")
  .option("--json", "JSON Lines")
  .action(async (words: string[], options: SearchOptions) =>
    (await import("./search.js")).search(process.cwd(), words, options),
  );

const mcp = program.command("mcp").description("sign in to the servers in mcp.json");
mcp
  .command("login <server>")
  .description("sign in with a browser")
  .action(async (server: string) => (await import("./mcp.js")).mcpLogin(process.cwd(), server));
mcp
  .command("logout <server>")
  .description("delete the stored sign-in")
  .option("--everyone", "also each person's own, with the registered client and the kept list of tools")
  .action(async (server: string, { everyone }: { everyone?: boolean }) =>
    (await import("./mcp.js")).mcpLogout(process.cwd(), server, undefined, everyone),
  );

program
  .command("audit")
  .description("print the record of tool calls, oldest first")
  .option("--tool <name>", "by name or glob")
  .option("--user <person>", "by requester's id or name")
  .option("--approver <person>", "by approver's id or name")
  .option("--channel <channel>", "by id or name")
  .addOption(new Option("--outcome <outcome>").choices(CALL_OUTCOMES))
  .option("--since <time>", "a time ago, such as 24h, or a UTC date")
  .option("--until <time>", "likewise")
  .option("--limit <count>", "only the latest (default: 50 in a table, all as JSON)")
  .option("--json", "JSON Lines instead of a table")
  .action(async (options: AuditOptions) => (await import("./audit.js")).audit(process.cwd(), options));

program
  .command("export")
  .description("write all that the bot has stored to a file, as a backup or to move it to another store")
  .argument("<file>", "a new file; compressed if its name ends in .gz")
  .action(async (file: string) => (await import("./backup.js")).exportData(process.cwd(), file));

program
  .command("import")
  .description("fill an empty store from an export, while the bot is stopped")
  .argument("<file>")
  .option("--accept-repeats", "take a running bot's backup, although its writes may run again")
  .action(async (file: string, options: ImportOptions) =>
    (await import("./backup.js")).importData(process.cwd(), file, options),
  );

try {
  await program.parseAsync();
} catch (error) {
  const [{ findSecrets }, { blankSecrets }] = await Promise.all([
    import("../config/secrets.js"),
    import("../util/secrets.js"),
  ]);
  // A supervisor keeps this with the log, and a tool's or an SDK's error may quote a secret.
  const text = error instanceof SetupError ? error.message : inspect(error);
  console.error(blankSecrets(text, findSecrets(process.env)));
  process.exitCode = 1;
}
// A tool may hold a timer or a socket open, so the process is ended once its output is written.
process.stdout.write("", () => process.stderr.write("", () => process.exit()));
