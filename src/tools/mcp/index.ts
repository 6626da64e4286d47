import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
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
  /** For the listener, if people's browsers can come back to it. */
  readonly signIns?: BrowserSignIns;
  /** Starts those that are new or have changed, and leaves the rest up. Gives the way to close those that have gone. */
  update(servers: McpServerConfig[]): () => Promise<void>;
  /** Ends the sessions and the child processes, and with them any call that is still running. */
  close(): Promise<void>;
}

/** Returns at once. Each server's tools appear when it has connected. */
export function connectMcp(options: McpOptions): McpSource {
  const { servers, folder, credentials, publicUrl, startTimeoutMs = 60_000 } = options;
  const configs = new Map<Served, McpServerConfig>();
  const serve = (server: McpServerConfig): Served => {
    const located =
      server.transport === "stdio" ? { ...server, cwd: resolve(folder, server.cwd ?? "") } : server;
    const served = isPerUser(server)
      ? new PerUserServer(server, { ...options, startTimeoutMs })
      : new Connection(located, { ...options, startTimeoutMs });
    configs.set(served, server);
    return served;
  };
  const close = async (some: Served[]): Promise<void> => {
    await Promise.all(some.filter((each) => configs.delete(each)).map((each) => each.close()));
  };
  let all = servers.map(serve);
  const perUser = (): PerUserServer[] => all.filter((each) => each instanceof PerUserServer);
  const accounts = accountsAt(perUser);
  const signIns = publicUrl ? browserSignIns(perUser, publicUrl) : undefined;
  const owns = ({ server }: Served, name: string): boolean => name.startsWith(prefixOf(server.name));
  const closed = new AbortController();
  void watchSignIns(() => all, credentials, closed.signal);

  let lists: SchemaTool[][] = [];
  let tools: SchemaTool[] = [];
  return {
    tools() {
      if (all.length !== lists.length || all.some((each, index) => each.tools !== lists[index])) {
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
    get accounts() {
      return perUser().length > 0 ? accounts : undefined;
    },
    signIns,
    signInFor: (name) => perUser().find((each) => owns(each, name))?.signInFirst,
    isPending: (name) => all.some((each) => owns(each, name) && !each.isListed),
    async tried(name) {
      await Promise.all(
        all.filter((each) => name === undefined || owns(each, name)).map((each) => each.tried()),
      );
    },
    status: () => all.map((each) => each.status()),
    update(wanted) {
      const before = all;
      all = wanted.map(
        (server) => before.find((each) => isDeepStrictEqual(configs.get(each), server)) ?? serve(server),
      );
      const gone = before.filter((each) => !all.includes(each));
      return () => close(gone);
    },
    async close() {
      closed.abort();
      await close([...configs.keys()]);
    },
  };
}

/** `errand mcp login` runs in another process, perhaps on another machine, and so do other replicas. */
async function watchSignIns(current: () => Served[], credentials: Shelf, closed: AbortSignal): Promise<void> {
  let known = new Map<string, string>();
  while (await pause(SIGN_IN_POLL_MS, closed)) {
    const all = current();
    if (all.every(({ watched }) => watched.length === 0)) continue;
    const versions = await credentials.list().catch(() => known);
    for (const each of all) {
      for (const name of each.watched) if (versions.get(name) !== known.get(name)) void each.changed(name);
    }
    known = versions;
  }
}
