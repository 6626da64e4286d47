import type { ServerStatus } from "../../../tools/mcp/served.js";
import { plural } from "../../../util/wording.js";
import { iso } from "../places.js";
import type { Outcomes } from "./outcomes.js";
import type { Parts } from "./parts.js";
import type { Check, Readiness } from "./report.js";

const PHASES = {
  starting: { state: "warning", note: "It is starting." },
  running: { state: "ok", note: "It is running." },
  draining: { state: "failed", note: "It is stopping, and takes no new work." },
} as const;

/** How each part of this replica stands. It asks nothing of anyone, so those that are only states have no time. */
export function checksOf(parts: Parts, outcomes: Outcomes): Check[] {
  const models = parts.models().map(({ key, name }): Check => {
    const outcome = outcomes.of("model", key) ?? { state: "idle", note: "Not called since the start." };
    return { kind: "model", name, ...outcome };
  });
  const platforms = parts.adapters.flatMap((adapter): Check[] => {
    const name = adapter.platform;
    const received = adapter.isReady()
      ? (outcomes.of("receiving", name) ?? { state: "idle", note: "Connected. No event since the start." })
      : { state: "failed" as const, note: "Not connected, so no event arrives. Run `errand doctor`." };
    const sent = outcomes.of("sending", name) ?? { state: "idle", note: "Nothing posted since the start." };
    return [
      { kind: "receiving", name, ...received },
      { kind: "sending", name, ...sent },
    ];
  });
  const noModel: Check = {
    kind: "model",
    name: "none",
    state: "warning",
    note: "No model is set, so only commands and search work. Run `errand init`.",
  };
  return [
    { kind: "replica", name: "Errand", ...PHASES[parts.phase()] },
    ...settingsCheck(parts),
    ...(models.length > 0 ? models : [noModel]),
    ...platforms,
    ...(parts.mcp?.status() ?? []).map(serverCheck),
  ];
}

export function storeCheck({ name, reachable, problem }: Readiness["store"]): Check {
  const fault = reachable ? problem : "It does not answer. Check that it runs, and run `errand doctor`.";
  const note = fault ?? "It answered a read and a write.";
  return { kind: "store", name, state: fault ? "failed" : "ok", at: iso(Date.now()), note };
}

function settingsCheck(parts: Parts): Check[] {
  const settings = parts.settings();
  if (!settings) return [];
  const { version: name, loadedAt, problem } = settings;
  if (!problem) return [{ kind: "settings", name, state: "ok", at: iso(loadedAt), note: "Loaded." }];
  const note = `What was saved last is not in use. ${problem}`;
  return [{ kind: "settings", name, state: "failed", note }];
}

function serverCheck({ name, state, tools, problem }: ServerStatus): Check {
  if (state === "failed") return { kind: "mcp", name, state, note: problem ?? "It failed." };
  if (state === "connecting") return { kind: "mcp", name, state: "warning", note: "Not connected yet." };
  return { kind: "mcp", name, state: "ok", note: `Connected, with ${plural(tools, "tool")}.` };
}
