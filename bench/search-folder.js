import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createLog } from "../dist/config/log.js";
import { parseSettings } from "../dist/config/settings.js";
import { openKnowledge } from "../dist/knowledge/index.js";

/** A bot folder that lasts as long as the process. */
export function temporaryBot(yaml = "") {
  const folder = mkdtempSync(join(tmpdir(), "errand-bench-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const documents = join(folder, "knowledge");
  mkdirSync(documents);
  const options = { folder, settings: parseSettings(yaml), log: createLog({ level: "warn", secrets: [] }) };
  return { folder, documents, open: (more) => openKnowledge({ ...options, ...more }) };
}
