import { SetupError } from "../ports/errors.js";
import type { Variables } from "../ports/variables.js";
import { Keyring } from "../util/keyring.js";
import { readUrl } from "../util/variables.js";
import type { McpServerConfig, RemoteServer } from "./mcp.js";

export const MAKE_SECRET_KEY = "Make one with `openssl rand -hex 32`.";
const SHORTEST_KEY = 32;

export const splitKeys = (value = ""): string[] =>
  value
    .split(",")
    .map((key) => key.trim())
    .filter(Boolean);

export const isPerUser = (server: McpServerConfig): server is RemoteServer & { oauth: { perUser: true } } =>
  server.transport !== "stdio" && server.oauth.perUser === true;

export const isOnThisMachine = (url: string): boolean =>
  ["localhost", "127.0.0.1", "[::1]"].includes(new URL(url).hostname);

export function readKeyring(variables: Variables): Keyring | undefined {
  const value = variables.get("ERRAND_SECRET_KEY");
  if (value === undefined) return undefined;
  const [first = "", ...older] = splitKeys(value);
  if ([first, ...older].every(({ length }) => length >= SHORTEST_KEY)) return new Keyring([first, ...older]);
  const each = older.length > 0 ? " in each of its keys" : "";
  variables.refuse(
    "ERRAND_SECRET_KEY",
    `must have at least ${SHORTEST_KEY} characters${each}. ${MAKE_SECRET_KEY}`,
  );
  return undefined;
}

/** With no closing slash. */
export function readPublicUrl(variables: Variables): string | undefined {
  const typed = readUrl(variables, "PUBLIC_URL", "http", "https://errand.example.com");
  if (typed === undefined) return undefined;
  const { protocol, username, password, search, origin, pathname } = new URL(typed);
  if (username || password || search) {
    variables.refuse(
      "PUBLIC_URL",
      "must hold no user, password or query. Write it as https://errand.example.com.",
    );
  } else if (protocol === "http:" && !isOnThisMachine(typed)) {
    variables.refuse(
      "PUBLIC_URL",
      "must begin with https://, since sign-ins pass through it. Only localhost may use http://.",
    );
  }
  return origin + pathname.replace(/\/+$/, "");
}

export function requireSecretKey(servers: McpServerConfig[], hasKey: boolean): void {
  const names = servers.filter(isPerUser).map(({ name }) => name);
  if (hasKey || names.length === 0) return;
  throw new SetupError(
    `"perUser" is on for ${names.join(", ")} in mcp.json, so .env needs ERRAND_SECRET_KEY to encrypt people's tokens. ` +
      `If you had a key, put it back. Otherwise: ${MAKE_SECRET_KEY.replace("Make", "make")}`,
  );
}
