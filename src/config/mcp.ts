import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { distance } from "fastest-levenshtein";
import { type Proxies, withProxyVariables } from "../util/proxy/index.js";
import { type Entry, JsonFile, pick, type Section } from "./json-file.js";
import { setupError } from "./problems.js";
import { proxiesIn } from "./proxies.js";

interface LocalServer {
  name: string;
  transport: "stdio";
  command: string;
  args: string[];
  env: Record<string, string>;
  /** As written. It is relative to the bot folder. */
  cwd?: string;
}

export interface RemoteServer {
  name: string;
  transport: "http" | "sse";
  url: string;
  headers: Record<string, string>;
  proxies?: Proxies;
  oauth: {
    clientId?: string;
    clientSecret?: string;
    scope?: string;
    callbackPort?: number;
    perUser?: boolean;
  };
}

export type McpServerConfig = LocalServer | RemoteServer;

/** Other clients keep settings of their own beside these, so only a near miss is a fault. */
const KEYS = ["command", "args", "env", "cwd", "url", "headers", "oauth", "type", "disabled"];
/** Words in their own right, though close to one of those. */
const NOT_MISSPELT = ["auth", "comment", "path"];
/** Passing over one of these would offer tools that the operator has switched off. */
const TOOL_FILTERS = ["disabledTools", "excludeTools", "includeTools", "enabledTools", "tools"];
const TRANSPORTS: [spellings: RegExp, transport: McpServerConfig["transport"]][] = [
  [/^(stdio|local)$/i, "stdio"],
  [/^((streamable[-_ ]?)?http|remote|url)$/i, "http"],
  [/^sse$/i, "sse"],
];

/** The enabled servers of the folder's `mcp.json`. Throws one `SetupError` for all faults. */
export function loadMcpConfig(folder: string, env: NodeJS.ProcessEnv): McpServerConfig[] {
  const path = join(folder, "mcp.json");
  const file = new JsonFile(path, { workspaceFolder: resolve(folder), userHome: homedir(), ...env });
  const servers = findServers(file).flatMap((entry) => readServer(file, entry) ?? []);
  if (file.problems.size > 0) throw setupError([...file.problems]);
  const proxies = proxiesIn(env);
  return servers.map((server) =>
    server.transport === "stdio"
      ? { ...server, env: withProxyVariables(proxies, server.env) }
      : { ...server, proxies },
  );
}

function findServers(file: JsonFile): Entry[] {
  if (!file.root) return [];
  const top = file.section(file.root);
  const list = pick(top, "mcpServers", "servers") ?? file.section(top.get("mcp")).get("servers");
  if (!list && top.size > 0) file.refuse(file.root, 'has no "mcpServers". Put the servers inside that key.');
  const second = top.has("mcpServers") && top.get("servers");
  if (second) file.refuse(second, 'stands beside "mcpServers". Merge the two.');
  return [...file.section(list).values()];
}

function readServer(file: JsonFile, server: Entry): McpServerConfig | undefined {
  if (server.node.type !== "object") return file.refuse(server, 'must be {"command": …} or {"url": …}.');
  const keys = file.section(server);
  if (file.flag(keys.get("disabled")) || file.flag(keys.get("enabled")) === false) return undefined;
  for (const entry of keys.values()) checkKey(file, entry);

  const command = keys.get("command");
  const url = pick(keys, "url", "serverUrl", "httpUrl");
  const type = pick(keys, "type", "transport", "transportType");
  const transport = type ? readTransport(file, type) : command ? "stdio" : "http";
  if (command && url) return file.refuse(server, 'has both "command" and "url". Remove one.');
  if (!transport) return undefined;
  const name = server.key;
  if (transport !== "stdio" && url) return { name, transport, ...readRemote(file, url, keys) };
  const perUser = transport === "stdio" && oauthKeys(file, keys).get("perUser");
  if (perUser && file.flag(perUser))
    return file.refuse(perUser, 'needs a server with a "url". A local program has no sign-in.');
  if (transport === "stdio" && command) return { name, transport, ...readLocal(file, command, keys) };
  return type && (command || url)
    ? file.refuse(type, `does not go with "${command ? "command" : "url"}". Remove it.`)
    : file.refuse(server, 'needs a "command" to run or a "url" to connect to.');
}

/** Passing over it would have everyone share one account. */
const isLikePerUser = (key: string): boolean => distance("peruser", key.toLowerCase()) <= 2;

function checkKey(file: JsonFile, entry: Entry): void {
  const { key, node } = entry;
  const isNear = (known: string): boolean => distance(known, key.toLowerCase()) <= (known.length > 4 ? 2 : 1);
  const meant = key === "cmd" ? "command" : KEYS.find(isNear);
  if (meant && meant !== key && !NOT_MISSPELT.includes(key))
    file.refuse(entry, `is not a known key. Did you mean ${meant}?`);
  if (isLikePerUser(key)) file.refuse(entry, 'is not read here. Write "oauth": {"perUser": true}.');
  if (key === "envFile") file.refuse(entry, 'is not read. Put its variables in .env and name them in "env".');
  if (TOOL_FILTERS.includes(key) && node.children?.some(({ value }) => value !== "*")) {
    file.refuse(entry, "is not read. Remove it, and set `enabled: false` under `tools` in errand.yaml.");
  }
}

function readTransport(file: JsonFile, type: Entry): McpServerConfig["transport"] | undefined {
  const typed = String(type.node.value).trim();
  const known = TRANSPORTS.find(([spellings]) => spellings.test(typed));
  return known?.[1] ?? file.refuse(type, 'must be "stdio", "http" or "sse".');
}

function readLocal(file: JsonFile, command: Entry, keys: Section) {
  const program = file.text(command)?.trim();
  if (program === "") file.refuse(command, "is empty. Name the program to run.");
  const env = file.texts(keys.get("env"));
  const args = file.list(keys.get("args"), env);
  return { command: program ?? "", args, env, cwd: file.text(keys.get("cwd")) };
}

function readRemote(file: JsonFile, address: Entry, keys: Section) {
  const url = file.text(address)?.trim();
  if (url !== undefined && !(/^https?:\/\//i.test(url) && URL.canParse(url))) {
    file.refuse(address, "must be an http:// or https:// URL.");
  } else if (url && (new URL(url).username || new URL(url).password)) {
    file.refuse(address, 'holds a user name or password. Send an Authorization header in "headers".');
  }

  const headers = file.texts(keys.get("headers"));
  for (const [name, header] of file.section(keys.get("headers"))) {
    // `fetch` would quote the value in its own error.
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~]/.test(headers[name]?.trim() ?? "")) {
      file.refuse(header, "holds a character that a header cannot. Copy its name and value again.");
    }
  }
  const oauth = readOAuth(file, oauthKeys(file, keys));
  const token = [...file.section(keys.get("headers")).values()].find(({ key }) =>
    /^authorization$/i.test(key),
  );
  if (oauth.perUser && token)
    file.refuse(token, 'is one token for everyone, so it does not go with "perUser". Remove one.');
  return { url: url ?? "", headers, oauth };
}

function oauthKeys(file: JsonFile, server: Section): Section {
  const entry = pick(server, "oauth", "auth");
  // Some clients take `"oauth": true` or `"auth": "oauth"`, which Errand finds out by itself.
  return file.section(entry?.node.type === "object" ? entry : undefined);
}

function readOAuth(file: JsonFile, keys: Section): RemoteServer["oauth"] {
  for (const entry of keys.values()) {
    if (entry.key !== "perUser" && isLikePerUser(entry.key))
      file.refuse(entry, "is not a known key. Did you mean perUser?");
  }
  const scopes = pick(keys, "scopes", "scope");
  const port = keys.get("callbackPort");
  const callbackPort = port && Number(file.text(port));
  if (port && !(callbackPort && Number.isInteger(callbackPort) && callbackPort > 0 && callbackPort < 65_536))
    file.refuse(port, "must be a number from 1 to 65535.");
  return {
    clientId: file.text(pick(keys, "clientId", "client_id", "CLIENT_ID")),
    clientSecret: file.text(pick(keys, "clientSecret", "client_secret", "CLIENT_SECRET")),
    scope: scopes?.node.type === "array" ? file.list(scopes).join(" ") : file.text(scopes),
    callbackPort,
    perUser: file.flag(keys.get("perUser")),
  };
}
