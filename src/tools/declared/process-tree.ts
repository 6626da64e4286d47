import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { pause } from "../../util/async.js";

/** Time to remove lock files, between being asked to end and being ended. */
const GRACE_MS = 1000;

/** Ends a process that was spawned detached, and all that it started. */
export async function endTree(leader: number): Promise<void> {
  // Noted first: a parent that ends at once leaves no trace of its children.
  const members = treeOf([leader]);
  signalTree(leader, "SIGTERM", members);
  await pause(GRACE_MS);
  signalTree(leader, "SIGKILL", treeOf(members));
}

export function signalTree(leader: number, signal: NodeJS.Signals, members = treeOf([leader])): void {
  if (process.platform === "win32") {
    spawnSync("taskkill", ["/pid", String(leader), "/t", "/f"], { windowsHide: true });
    return;
  }
  for (const target of [-leader, ...members]) {
    try {
      process.kill(target, signal);
    } catch {
      // It has ended already.
    }
  }
}

/** Finds those that left the process group, as `timeout` and `setsid` do. Only Linux lists them in /proc. */
function treeOf(roots: number[]): number[] {
  const ids = existsSync("/proc/self/stat") ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [];
  const processes = ids.map((id) => ({ id: Number(id), owners: parentAndSessionOf(id) }));
  const tree = new Set(roots);
  for (const member of tree) {
    for (const { id, owners } of processes) if (owners.includes(member)) tree.add(id);
  }
  return [...tree];
}

function parentAndSessionOf(id: string): number[] {
  try {
    const stat = readFileSync(`/proc/${id}/stat`, "latin1");
    const [_state, parent, _group, session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return [Number(parent), Number(session)];
  } catch {
    return [];
  }
}
