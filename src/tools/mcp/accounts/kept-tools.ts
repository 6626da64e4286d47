import { isDeepStrictEqual } from "node:util";
import type { RemoteServer } from "../../../config/mcp.js";
import { isObject } from "../../../ports/json.js";
import type { Shelf } from "../../../ports/store.js";
import { DAY_MS } from "../../../util/time.js";
import { nameOf } from "../definition.js";
import { exclusively } from "../lock.js";
import type { Listing } from "../session.js";
import { audienceOf } from "../sign-in.js";
import { toolListName } from "./names.js";

// People may be listed different tools, and one tool differently. Each tool follows one person's
// listing, since a definition that changed with every caller would keep withdrawing cards.

/** After this long unlisted by its person, a tool follows whoever lists it next. */
const FOLLOW_MS = DAY_MS;
const KEEP_MS = 30 * DAY_MS;
/** Times are rounded down to this, so that most listings change nothing. */
const STEP_MS = 3_600_000;

interface KeptTool {
  definition: unknown;
  ownerId: string;
  listedAt: number;
}

interface Kept {
  audience: string;
  tools: KeptTool[];
  hasResources: boolean;
}

export async function readKeptTools(server: RemoteServer, shelf: Shelf): Promise<Listing | undefined> {
  const kept = await read(server, shelf);
  return kept && listingOf(kept);
}

/** Adds a person's listing, without its `instructions`, and gives the whole. */
export async function keepTools(
  server: RemoteServer,
  shelf: Shelf,
  ownerId: string,
  listing: Listing,
): Promise<Listing> {
  const add = (kept: Kept | undefined): Kept => ({
    audience: audienceOf(server),
    tools: merge(kept?.tools ?? [], listing.tools, ownerId),
    hasResources: listing.hasResources || Boolean(kept?.hasResources),
  });
  const seen = await read(server, shelf);
  if (seen && isDeepStrictEqual(add(seen), seen)) return listingOf(seen);
  const name = toolListName(server.name);
  return exclusively(shelf, name, async () => {
    const kept = add(await read(server, shelf));
    await shelf.put(name, kept);
    return listingOf(kept);
  });
}

function merge(kept: KeptTool[], listed: unknown[], ownerId: string): KeptTool[] {
  const listedAt = Date.now() - (Date.now() % STEP_MS);
  const others = kept.filter((tool) => tool.ownerId !== ownerId && listedAt - tool.listedAt < KEEP_MS);
  const tools = new Map(others.map((tool) => [nameOf(tool.definition) ?? "", tool]));
  for (const definition of listed) {
    const name = nameOf(definition) ?? "";
    const other = tools.get(name);
    // What is a write for this person must not run as a read.
    const isStricter = other && isRead(other.definition) && !isRead(definition);
    if (!other || isStricter || listedAt - other.listedAt > FOLLOW_MS)
      tools.set(name, { definition, ownerId, listedAt });
  }
  return [...tools].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, tool]) => tool);
}

const isRead = (definition: unknown): boolean =>
  isObject(definition) && isObject(definition.annotations) && definition.annotations.readOnlyHint === true;

const listingOf = ({ tools, hasResources }: Kept): Listing => ({
  tools: tools.map(({ definition }) => definition),
  hasResources,
});

async function read(server: RemoteServer, shelf: Shelf): Promise<Kept | undefined> {
  const kept = (await shelf.get(toolListName(server.name))) as Kept | undefined;
  return kept?.audience === audienceOf(server) ? kept : undefined;
}
