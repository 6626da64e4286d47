import { openBackend } from "../../app/open-backend.js";
import type { McpServerConfig } from "../../config/mcp.js";
import { within } from "../../knowledge/timing.js";
import { type Finding, failure, ok } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import type { SchemaTool } from "../../tools/source.js";

export interface McpResult {
  findings: Finding[];
  tools: SchemaTool[];
}

/** Connects to each server as the bot would, lists its tools, and hangs up. It calls none of them. */
export async function visitServers(options: {
  servers: McpServerConfig[];
  folder: string;
  redisUrl: string | undefined;
  log: Log;
  limitMs: number;
}): Promise<McpResult> {
  const { servers, folder, redisUrl, log, limitMs } = options;
  const { connectMcp, openCredentials } = await import("../../tools/mcp/index.js");
  // A Redis that is down is the storage check's to report, and most servers need no sign-in from it.
  const backend = redisUrl
    ? await openBackend({ folder, redisUrl, user: "bot", log, readOnly: true }).catch(() => undefined)
    : undefined;
  const credentials = openCredentials(folder, backend?.store.shelf("mcp"));
  const source = connectMcp({ servers, folder, log, credentials, startTimeoutMs: limitMs });
  try {
    await within(limitMs, source.tried());
    const findings = source.status().map(({ name, state, tools, problem }) => {
      if (state === "ready") return ok(`${name} offers ${tools} ${tools === 1 ? "tool" : "tools"}.`);
      const silence = `It listed no tools in ${limitMs / 1000} s. Check its entry in mcp.json, and its own log.`;
      return failure(`${name}: ${problem ?? silence}`);
    });
    return { findings, tools: source.tools() };
  } finally {
    await source.close();
    await backend?.close();
  }
}
