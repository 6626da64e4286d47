import { resolve } from "node:path";
import type { McpServerConfig } from "../../config/mcp.js";
import type { Log } from "../../ports/log.js";
import type { Shelf } from "../../ports/store.js";
import { pause } from "../../util/async.js";
import type { SchemaTool, ToolSource } from "../source.js";
import { Connection, type ServerStatus } from "./connection.js";
import { prefixOf } from "./names.js";

export { openCredentials } from "./credentials.js";

const SIGN_IN_POLL_MS = 1000;

export interface McpOptions {
  servers: McpServerConfig[];
  /** Local servers run here, unless they name another directory. */
  folder: string;
  log: Log;
  credentials: Shelf;
  /** How long a server may take to answer its first request. A minute by default, and at most. */
  startTimeoutMs?: number;
}

export interface McpSource extends ToolSource {
  status(): ServerStatus[];
  /** Ends the sessions and the child processes, and with them any call that is still running. */
  close(): Promise<void>;
}

/** Returns at once. Each server's tools appear when it has connected. */
export function connectMcp(options: McpOptions): McpSource {
  const { servers, folder, log, credentials, startTimeoutMs = 60_000 } = options;
  const connections = servers
    .map((server) =>
      server.transport === "stdio" ? { ...server, cwd: resolve(folder, server.cwd ?? "") } : server,
    )
    .map((server) => new Connection(server, { credentials, log, startTimeoutMs }));
  const behind = (name: string): Connection[] =>
    connections.filter(({ server }) => name.startsWith(prefixOf(server.name)));
  const closed = new AbortController();
  void watchSignIns(connections, credentials, closed.signal);

  let lists: SchemaTool[][] = [];
  let tools: SchemaTool[] = [];
  return {
    tools() {
      if (connections.some(({ catalogue }, index) => catalogue.tools !== lists[index])) {
        lists = connections.map(({ catalogue }) => catalogue.tools);
        tools = lists.flat();
      }
      return tools;
    },
    guides: (names) =>
      connections.flatMap(({ server, catalogue: { instructions } }) =>
        instructions && names.some((name) => name.startsWith(prefixOf(server.name)))
          ? { server: server.name, text: instructions }
          : [],
      ),
    isPending: (name) => behind(name).some(({ catalogue }) => !catalogue.isListed),
    async tried(name) {
      await Promise.all((name === undefined ? connections : behind(name)).map(({ firstTry }) => firstTry));
    },
    status: () => connections.map((connection) => connection.status()),
    async close() {
      closed.abort();
      await Promise.all(connections.map((connection) => connection.close()));
    },
  };
}

/** `errand mcp login` runs in another process, perhaps on another machine. */
async function watchSignIns(
  connections: Connection[],
  credentials: Shelf,
  closed: AbortSignal,
): Promise<void> {
  let known = new Map<string, string>();
  while (await pause(SIGN_IN_POLL_MS, closed)) {
    const waiting = connections.filter(({ needsSignIn }) => needsSignIn);
    if (waiting.length === 0) continue;
    const versions = await credentials.list().catch(() => known);
    for (const connection of waiting) {
      const { name } = connection.server;
      if (versions.get(name) !== known.get(name)) void connection.connect();
    }
    known = versions;
  }
}
