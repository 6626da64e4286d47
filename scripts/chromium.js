// Finds a browser for the console's tests.
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";

const BROWSERS = ["chromium", "chromium-browser", "google-chrome"];

/** @returns {string | undefined} The browser that ERRAND_TEST_CHROMIUM names, or the first on PATH. */
export function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const onPath = BROWSERS.flatMap((browser) => folders.map((folder) => join(folder, browser)));
  return process.env.ERRAND_TEST_CHROMIUM || onPath.find(isExecutable);
}

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
