// `npm start`: gets the clone ready, picks the bot folder, then runs the errand command in this process.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { prepare, ROOT } from "./prepare.js";

const MAIN = join(ROOT, "dist", "cli", "main.js");
const EXAMPLE = join(ROOT, "examples", "shop");
const CHAT_TOKENS = ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "DISCORD_TOKEN"];
const BOT_FILES = ["errand.yaml", "errand.yml", "mcp.json", "tools", "skills", ".agents/skills", "knowledge"];
/** Commands that set up or run one's own bot, and so never mean the example. */
const OWN_BOT_COMMANDS = ["start", "init", "doctor"];
const SHARED_WITH_EXAMPLE = /^(OPENAI_.*|ERRAND_API_TOKEN|(https?|no)_proxy)$/i;

prepare();
const args = await chooseFolderAndArguments(process.argv.slice(2));
process.argv = [process.execPath, MAIN, ...args];
await import(pathToFileURL(MAIN).href);

async function chooseFolderAndArguments(given) {
  const env = await readVariables();
  if (!env || CHAT_TOKENS.some((name) => env[name])) return given.length > 0 ? given : ["start"];

  const hasOwnBot = BOT_FILES.some((name) => existsSync(name));
  if (given.length === 0 && hasOwnBot && env.ERRAND_API_TOKEN) return ["start"];
  if (given.length === 0) {
    useExample(env);
    if (hasOwnBot) console.error("To chat with your own bot instead, run: npm start -- chat");
    return ["chat"];
  }
  if (!hasOwnBot && !OWN_BOT_COMMANDS.includes(given[0])) useExample(env);
  return given;
}

/** The environment with ./.env added. Undefined if either has a fault, which the command then reports. */
async function readVariables() {
  const { loadVariables } = await import("../dist/config/variables.js");
  const env = { ...process.env };
  try {
    return loadVariables(process.cwd(), env).problems().length === 0 ? env : undefined;
  } catch (error) {
    if (error.name === "SetupError") return undefined;
    throw error;
  }
}

function useExample(env) {
  console.error("No Slack or Discord token is set, so the bot folder is examples/shop.");
  for (const [name, value] of Object.entries(env))
    if (SHARED_WITH_EXAMPLE.test(name)) process.env[name] = value;
  process.chdir(EXAMPLE);
}
