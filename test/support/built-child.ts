import type { ForkOptions } from "node:child_process";
import { pathToFileURL } from "node:url";
import { startChild as start } from "../../src/tables/process/child.js";
import { DIST } from "../chaos/build.js";

const SOURCE = new URL("../../src", import.meta.url).href;

/** Takes the place of `startChild`: a process cannot load TypeScript, so it runs the built module. */
export function startChild(moduleUrl: URL, args: string[], options: ForkOptions) {
  return start(new URL(moduleUrl.href.replace(SOURCE, pathToFileURL(DIST).href)), args, options);
}
