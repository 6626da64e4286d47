import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";

interface ConsoleFile {
  body: string;
  contentType: string;
}

/** The same folders whether this file runs from src/ or from dist/. */
const FOLDERS = ["../../../console-assets/", "../../../dist/web/console/browser/"].map((path) =>
  fileURLToPath(new URL(path, import.meta.url)),
);

/** Packages that the page imports, each a single ES module. Their types are in browser/libraries/. */
const LIBRARIES = {
  "eventsource-parser": "dist/index.js",
  "markdown-it": "dist/browser/markdown-it.esm.min.mjs",
};

const CONTENT_TYPES: Record<string, string> = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
};

let files: Map<string, ConsoleFile> | undefined;

/**
 * A file of the web console, by its path below the console's address: "" or "/" is the page.
 * The path is only ever a key, so it cannot reach any other file.
 */
export function consoleFile(path: string): ConsoleFile | undefined {
  files ??= readFiles();
  return files.get(path.replace(/^\//, "") || "index.html");
}

function readFiles(): Map<string, ConsoleFile> {
  const found = new Map<string, ConsoleFile>();
  const add = (name: string, path: string): void => {
    const contentType = CONTENT_TYPES[extname(name)];
    if (contentType) found.set(name, { body: readFileSync(path, "utf8"), contentType });
  };
  for (const folder of FOLDERS.filter((path) => existsSync(path))) {
    for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
      add(name.replaceAll("\\", "/"), join(folder, name));
    }
  }
  for (const [name, path] of Object.entries(LIBRARIES)) {
    const manifest = createRequire(import.meta.url).resolve(`${name}/package.json`);
    add(`libraries/${name}.js`, join(dirname(manifest), path));
  }
  return found;
}
