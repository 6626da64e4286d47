import { peekAtBackend } from "../../app/open-backend.js";
import { SILENT_LOG as log } from "../../config/log.js";
import { type Finding, failure, ok } from "../../ports/findings.js";
import type { SchemaTool } from "../../tools/source.js";
import { within } from "../../util/async.js";
import { plural } from "../../util/wording.js";
import { checkAccounts, describePerUser } from "./accounts.js";
import { unchecked } from "./check.js";
import type { Examination } from "./config.js";

const LIMIT_MS = 60_000;

export interface McpResult {
  findings: Finding[];
  tools: SchemaTool[];
  /** False if a server's tools are not known. */
  isComplete: boolean;
}

/**
 * Connects to each server as the bot would, lists its tools, and hangs up. It calls none of them.
 * It keeps its own time, so that it can end the programs that it starts.
 */
export async function visitServers(examination: Examination): Promise<McpResult> {
  const { mcpServers: servers, folder, environmentFor, limitMs = LIMIT_MS } = examination;
  if (!servers?.length)
    return { findings: servers ? [] : unchecked("mcp.json"), tools: [], isComplete: servers !== undefined };
  const redisUrl = environmentFor("REDIS")?.redisUrl;
  const { connectMcp, openCredentials } = await import("../../tools/mcp/index.js");
  // A Redis that is down is the storage check's to report, and most servers need no sign-in from it.
  const backend = redisUrl ? await peekAtBackend(folder, redisUrl, log).catch(() => undefined) : undefined;
  const keyed = environmentFor("ERRAND_SECRET_KEY");
  const credentials = openCredentials(folder, { redisUrl, keyring: keyed?.keyring }, backend?.store);
  const source = connectMcp({ servers, folder, log, credentials, startTimeoutMs: limitMs });
  try {
    await within(limitMs, source.tried());
    const statuses = source.status();
    const findings = statuses.map((status) => {
      const { name, state, tools, problem, listedBy } = status;
      if (state === "ready" && listedBy) return ok(describePerUser(status));
      if (state === "ready") return ok(`${name} offers ${plural(tools, "tool")}.`);
      const silence = `It listed no tools in ${limitMs / 1000} s. Check its entry in mcp.json, and its own log.`;
      return failure(`${name}: ${problem ?? silence}`);
    });
    if (keyed)
      findings.push(...(await checkAccounts(servers, credentials, environmentFor("PUBLIC_URL")?.publicUrl)));
    const isComplete = statuses.every(
      ({ state, tools, listedBy }) => state === "ready" && !(listedBy && tools === 0),
    );
    return { findings, tools: source.tools(), isComplete };
  } finally {
    await source.close();
    await backend?.close();
  }
}
