import { digest } from "../../agent/index.js";

// A name depends on nothing but the server's and the tool's own, so that a policy or a waiting card
// can never pass to another tool when a list changes.

const LONGEST_NAME = 64;
const LONGEST_SERVER = 48;
const MARK_LENGTH = 6;

/** Shared by all of a server's tools and by no other's, so `server__*` means exactly those. */
export function prefixOf(server: string): string {
  const isPlain = /^[a-z0-9-]+(_[a-z0-9-]+)*$/i.test(server) && server.length <= LONGEST_SERVER;
  return `${isPlain ? server : marked(server, LONGEST_SERVER / 2)}__`;
}

export function toolName(server: string, tool: string): string {
  const prefix = prefixOf(server);
  const room = LONGEST_NAME - prefix.length;
  return prefix + (/^[\w-]+$/.test(tool) && tool.length <= room ? tool : marked(tool, room));
}

/** What can be kept of a name, and a mark that tells it from others that come out the same. */
function marked(name: string, length: number): string {
  const kept = name.replace(/[^a-z0-9-]+/gi, "_").slice(0, length - MARK_LENGTH - 1);
  return [...kept.split("_").filter(Boolean), digest([name], MARK_LENGTH)].join("_");
}
