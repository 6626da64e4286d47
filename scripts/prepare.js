// Gets a clone ready to run. It writes only to stderr and never reads stdin: those two are the bot's.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

const BUILD_FILES = ["src", "dist", "tsconfig.json", "package.json", "package-lock.json"];
const BUILD_STAMP = join(ROOT, ".cache", "build-stamp");
const TO_STDERR = { cwd: ROOT, stdio: ["ignore", 2, 2] };

/** Installs and builds, each only if needed. Exits if either fails. */
export function prepare() {
  const manifest = readManifest(ROOT);
  checkNode(manifest.engines.node.replace(">=", ""));
  if (!isInstalled(manifest)) install();
  buildIfChanged();
}

export function buildIfChanged() {
  if (!existsSync(BUILD_STAMP) || readFileSync(BUILD_STAMP, "utf8") !== fingerprint()) build();
}

/** The script behind a package's command. Run by Node, it needs no shell on any system. */
export function commandOf(packageName, command) {
  const folder = join(ROOT, "node_modules", packageName);
  return join(folder, readManifest(folder).bin[command]);
}

export function fail(message) {
  console.error(message);
  process.exit(1);
}

function readManifest(folder) {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

function checkNode(oldest) {
  if (process.versions.node.localeCompare(oldest, "en", { numeric: true }) < 0) {
    fail(`Errand needs Node ${oldest} or later, and this is ${process.versions.node}. Install a newer Node.`);
  }
}

function isInstalled({ dependencies, devDependencies }) {
  // npm writes this file last, so an interrupted install has none.
  const receipt = statSync(join(ROOT, "node_modules", ".package-lock.json"), { throwIfNoEntry: false });
  return (
    receipt !== undefined &&
    receipt.mtimeMs >= statSync(join(ROOT, "package-lock.json")).mtimeMs &&
    Object.keys({ ...dependencies, ...devDependencies }).every((name) =>
      existsSync(join(ROOT, "node_modules", name)),
    )
  );
}

function install() {
  console.error("Installing dependencies...");
  // On Windows npm is a batch file, which needs a shell. The level overrides `npm start --silent`.
  const command = "npm ci --include=dev --no-audit --no-fund --loglevel=error";
  if (spawnSync(command, { ...TO_STDERR, shell: true }).status !== 0) {
    fail("Could not install the dependencies. Fix what npm reports above, then try again.");
  }
}

function build() {
  console.error("Building...");
  rmSync(BUILD_STAMP, { force: true });
  rmSync(join(ROOT, "dist"), { recursive: true, force: true });
  // Code for the browser has its own tsconfig.json.
  const projects = BUILD_FILES.flatMap(filesUnder).filter((file) => basename(file) === "tsconfig.json");
  for (const project of projects) {
    const { status } = spawnSync(
      process.execPath,
      [commandOf("typescript", "tsc"), "-p", project],
      TO_STDERR,
    );
    if (status !== 0) fail("Could not build. Fix the errors above, then try again.");
  }
  mkdirSync(dirname(BUILD_STAMP), { recursive: true });
  writeFileSync(BUILD_STAMP, fingerprint());
}

/** By content, as times miss a deleted file. It covers dist/ too, which another build may have changed. */
function fingerprint() {
  const hash = createHash("sha256");
  for (const file of BUILD_FILES.flatMap(filesUnder)) {
    hash.update(`${file}\0`).update(readFileSync(join(ROOT, file)));
  }
  return hash.digest("hex");
}

function filesUnder(path) {
  const stats = statSync(join(ROOT, path), { throwIfNoEntry: false });
  if (!stats) return [];
  if (!stats.isDirectory()) return [path];
  return readdirSync(join(ROOT, path))
    .sort()
    .flatMap((name) => filesUnder(join(path, name)));
}
