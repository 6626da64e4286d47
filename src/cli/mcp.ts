import { spawn } from "node:child_process";
import { peekAtBackend } from "../app/open-backend.js";
import { requireSecretKey } from "../config/accounts.js";
import { type Environment, loadEnvironment } from "../config/environment.js";
import { SILENT_LOG } from "../config/log.js";
import { loadMcpConfig } from "../config/mcp.js";
import { SetupError } from "../ports/errors.js";
import type { Terminal } from "../tools/mcp/callback.js";
import { type Credentials, openCredentials } from "../tools/mcp/credentials.js";
import { logIn, logOut } from "../tools/mcp/login.js";
import { hasOwnToken } from "../tools/mcp/sign-in.js";

export async function mcpLogin(folder: string, serverName: string, terminal = thisTerminal()): Promise<void> {
  const env = { ...process.env };
  const environment = loadEnvironment(folder, env);
  const servers = loadMcpConfig(folder, env);
  const server = servers.find(({ name }) => name === serverName);
  if (!server) {
    const names = servers.map(({ name }) => name).join(", ");
    const fix = names ? `Use one of: ${names}.` : "Add it there, and run this in the bot folder.";
    throw new SetupError(`mcp.json has no enabled server "${serverName}". ${fix}`);
  }
  if (server.transport === "stdio") {
    throw new SetupError(
      `${serverName} is a local program, with no sign-in. Give it its keys in "env" in mcp.json.`,
    );
  }
  if (hasOwnToken(server)) {
    throw new SetupError(
      `${serverName} has an Authorization header in mcp.json. Remove that to sign in instead.`,
    );
  }

  requireSecretKey([server], environment.keyring !== undefined);
  await withCredentials(folder, environment, (shelf) => logIn(server, shelf, terminal));
  const use = server.oauth.perUser
    ? " It is used only to list the tools: each person signs in for themselves."
    : "";
  terminal.print(`Signed in to ${serverName}. A running bot needs no restart.${use}`);
}

/** Needs no entry in mcp.json, so it also clears up after a server that was removed. */
export async function mcpLogout(
  folder: string,
  serverName: string,
  terminal = thisTerminal(),
  everyone = false,
): Promise<void> {
  const environment = loadEnvironment(folder, { ...process.env });
  const wasSignedIn = await withCredentials(folder, environment, (shelf) =>
    logOut(serverName, shelf, everyone),
  );
  terminal.print(
    wasSignedIn
      ? `Signed ${everyone ? "everyone " : ""}out of ${serverName}.`
      : `There is no sign-in for ${serverName}.`,
  );
}

async function withCredentials<Result>(
  folder: string,
  environment: Environment,
  use: (credentials: Credentials) => Promise<Result>,
): Promise<Result> {
  const { redisUrl } = environment;
  const backend = redisUrl ? await peekAtBackend(folder, redisUrl, SILENT_LOG) : undefined;
  return use(openCredentials(folder, environment, backend?.store)).finally(() => backend?.close());
}

function thisTerminal(): Terminal {
  return { input: process.stdin, print: console.log, openBrowser };
}

function openBrowser(url: string): void {
  if (!process.stdout.isTTY || process.env.SSH_CONNECTION) return;
  const isWindows = process.platform === "win32";
  const command = isWindows ? "rundll32" : process.platform === "darwin" ? "open" : "xdg-open";
  const args = isWindows ? ["url.dll,FileProtocolHandler", url] : [url];
  // The address has been printed, so a machine with no browser loses nothing.
  spawn(command, args, { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
