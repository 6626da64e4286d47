import type { Remark } from "../../ports/events.js";
import type { ModelMessage } from "../../ports/model.js";
import type { Settings } from "../../ports/settings.js";
import type { Toolbox, ToolTraits } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import type { Call } from "../calls/state.js";
import { unlink } from "./links.js";

// Exposure is a list of the sources of the outside text in a context. It is data, and is copied
// wherever that text, or anything that a model wrote after reading it, goes.

const MOST_SOURCES = 3;
const SOURCE_LENGTH = 80;

/** The latest few name it well enough. */
export function joinExposure(...lists: (string[] | undefined)[]): string[] {
  const sources = lists.flatMap((list) => list ?? []).map((source) => clip(source, SOURCE_LENGTH));
  return [...new Set(sources)].slice(-MOST_SOURCES);
}

/** Errand's own answers count, since they may repeat what a page said. */
export function appsAmong(remarks: Pick<Remark, "author">[]): string[] {
  return joinExposure(remarks.flatMap(({ author }) => (author.app ? `a post by ${author.name}` : [])));
}

/** Release 0.1 recorded none, so there the tools that were called must tell. */
export function exposureOf(
  { exposure, messages = [] }: { exposure?: string[]; messages?: ModelMessage[] },
  tools: Pick<Toolbox, "traits">,
): string[] {
  if (exposure) return exposure;
  const called = messages.flatMap((message) => (message.role === "assistant" ? message.calls : []));
  return called.filter(({ name }) => !tools.traits(name)?.trusted).map(({ name }) => `the result of ${name}`);
}

/** Why the guard puts a card in front of this call, if it does. */
export function guardReason(
  { guard }: Settings,
  traits: ToolTraits | undefined,
  { exposure, effect }: Call,
): string | undefined {
  const acts = effect === "write" || traits?.sends || traits?.changesMemory;
  return guard && exposure && acts
    ? `this request has read outside text, from ${unlink(exposure.join(" and "))}`
    : undefined;
}
