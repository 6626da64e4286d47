// Finds a browser for the console's tests.
import { onPath } from "./programs.js";

const BROWSERS = ["chromium", "chromium-browser", "google-chrome"];

/** @returns {string | undefined} The browser that ERRAND_TEST_CHROMIUM names, or the first on PATH. */
export function findChromium() {
  return process.env.ERRAND_TEST_CHROMIUM || onPath(BROWSERS);
}
