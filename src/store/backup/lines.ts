import { z } from "zod";
import { STORE_NAMES } from "./items.js";

// An export is JSON Lines: a header, the items of each store after a line that names it, and a trailer.

/** Raise this whenever an earlier Errand would misread a file, or lose part of it. */
export const FILE_VERSION = 1;

export const HEADER = z.object({
  errand: z.literal("export"),
  version: z.number(),
  /** The format version of the values in it. */
  format: z.number(),
  exportedAt: z.iso.datetime(),
});

export const SECTION = z.object({ kind: z.literal("store"), name: z.enum(STORE_NAMES) });

/** Known only at the end, since a bot may start meanwhile. */
export const SUMMARY = z.object({ kind: z.literal("summary"), wasRunning: z.boolean() });

/** The hash is of all earlier lines without their endings, so it outlives a change to CRLF. */
export const TRAILER = z.object({ kind: z.literal("end"), sha256: z.string() });

export type Header = z.infer<typeof HEADER>;
