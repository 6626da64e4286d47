import { resolve } from "node:path";
import { isPerUser } from "../../config/accounts.js";
import type { McpServerConfig } from "../../config/mcp.js";
import type { Shelf } from "../../ports/store.js";
import { pause } from "../../util/async.js";
import type { SchemaTool, ToolSource } from "../source.js";
import type { CallOptions } from "./accounts/calls.js";
import { accountsAt, browserSignIns } from "./accounts/index.js";
import type { BrowserSignIns } from "./accounts/landing.js";
import { PerUserServer } from "./accounts/per-user-server.js";
import { Connection } from "./connection.js";
import { prefixOf } from "./names.js";
import type { Served, ServerStatus } from "./served.js";

export { openCredentials } from "./credentials.js";

const SIGN_IN_POLL_MS = 1000;

export interface McpOptions extends Omit<CallOptions, "startTimeoutMs"> {
  servers: McpServerConfig[];
  /** Local servers run here, unless they name another directory. */
  folder: string;
  /** How long a server may take to answer its first request. A minute by default, and at most. */
  startTimeoutMs?: number;
}

export interface McpSource extends ToolSource {
  status(): ServerStatus[];
  /** For the listener, if people's browsers come back to it. */
  signIns?: BrowserSignIns;
  /** Ends the sessions and the child processes, and with them any call that is still running. */
  close(): Promise<void>;
}

/** Returns at once. Each server's tools appear when it has connected. */
export function connectMcp(options: McpOptions): McpSource {
  const { servers, folder, credentials, publicUrl, startTimeoutMs = 60_000 } = options;
  const all = servers.map((server): Served => {
    if (isPerUser(server)) return new PerUserServer(server, { ...options, startTimeoutMs });
    const located =
      server.transport === "stdio" ? { ...server, cwd: resolve(folder, server.cwd ?? "") } : server;
    return new Connection(located, { ...options, startTimeoutMs });
  });
  const perUser = all.filter((each) => each instanceof PerUserServer);
  const owns = ({ server }: Served, name: string): boolean => name.startsWith(prefixOf(server.name));
  const closed = new AbortController();
  void watchSignIns(all, credentials, closed.signal);

  let lists: SchemaTool[][] = [];
  let tools: SchemaTool[] = [];
  return {
    tools() {
      if (all.some((each, index) => each.tools !== lists[index])) {
        lists = all.map((each) => each.tools);
        tools = lists.flat();
      }
      return tools;
    },
    guides: (names) =>
      all.flatMap((each) =>
        each.guide && names.some((name) => owns(each, name))
          ? { server: each.server.name, text: each.guide }
          : [],
      ),
    accounts: perUser.length > 0 ? accountsAt(perUser) : undefined,
    signIns: perUser.length > 0 && publicUrl ? browserSignIns(perUser, publicUrl) : undefined,
    signInFor: (name) => perUser.find((each) => owns(each, name))?.signInFirst,
    isPending: (name) => all.some((each) => owns(each, name) && !each.isListed),
    async tried(name) {
      await Promise.all(
        all.filter((each) => name === undefined || owns(each, name)).map((each) => each.tried()),
      );
    },
    status: () => all.map((each) => each.status()),
    async close() {
      closed.abort();
      await Promise.all(all.map((each) => each.close()));
    },
  };
}

/** `errand mcp login` runs in another process, perhaps on another machine, and so do other replicas. */
async function watchSignIns(all: Served[], credentials: Shelf, closed: AbortSignal): Promise<void> {
  let known = new Map<string, string>();
  while (await pause(SIGN_IN_POLL_MS, closed)) {
    if (all.every(({ watched }) => watched.length === 0)) continue;
    const versions = await credentials.list().catch(() => known);
    for (const each of all) {
      for (const name of each.watched) if (versions.get(name) !== known.get(name)) void each.changed(name);
    }
    known = versions;
  }
}
