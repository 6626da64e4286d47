// Finds a real Redis server for the tests, and fetches one into .cache/redis if the system has none.
import { execFile } from "node:child_process";
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { isExecutable, onPath } from "./programs.js";

const CACHE = fileURLToPath(new URL("../.cache/redis", import.meta.url));
const SERVERS = ["redis-server", "valkey-server"];
const COMMAND_TIMEOUT_MS = 300_000;

/** Each fetches into an empty folder, leaving an executable `bin/redis-server`. */
const SOURCES = [
  { name: "apt", programs: ["apt-get"], fetch: fetchWithApt },
  { name: "conda-forge", programs: ["micromamba", "mamba", "conda"], fetch: fetchFromCondaForge },
];

/** @returns {string | undefined} A server from PATH, or one that was fetched earlier. */
export function installedRedisServer() {
  const fetched = SOURCES.map(({ name }) => join(CACHE, name, "bin", "redis-server"));
  return onPath(SERVERS) ?? fetched.find(isExecutable);
}

/** @returns {Promise<string | undefined>} The path of a server, or undefined if none can be had. */
export async function findRedisServer() {
  const installed = installedRedisServer();
  if (installed) return installed;
  for (const source of SOURCES) {
    const program = onPath(source.programs);
    if (!program) continue;
    console.error(`Fetching a Redis server with ${source.name} into ${CACHE}`);
    try {
      return await fetchInto(join(CACHE, source.name), (folder) => source.fetch(program, folder));
    } catch (error) {
      console.error(`Could not fetch Redis with ${source.name}: ${error.message.trim()}`);
    }
  }
  return undefined;
}

/** Moves a server into place only once it runs, so an interrupted fetch leaves nothing to be found. */
async function fetchInto(target, fetch) {
  await mkdir(CACHE, { recursive: true });
  const scratch = await mkdtemp(join(CACHE, "fetching-"));
  const server = join(target, "bin", "redis-server");
  try {
    const folder = join(scratch, "server");
    await fetch(folder);
    await run(join(folder, "bin", "redis-server"), ["--version"]);
    await rename(folder, target).catch((error) => {
      // Another run may have finished first.
      if (!isExecutable(server)) throw error;
    });
    return server;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Downloads and unpacks the package and the libraries that the system lacks. Needs no root. */
async function fetchWithApt(aptGet, folder) {
  const lists = join(dirname(folder), "lists");
  const archives = join(dirname(folder), "archives");
  for (const path of [lists, archives]) await mkdir(join(path, "partial"), { recursive: true });
  // Private package lists, because the system's may be stale or absent and only root may update them.
  const settings = [
    `Dir::State::Lists=${lists}`,
    `Dir::Cache=${dirname(folder)}`,
    `Dir::Cache::Archives=${archives}`,
    "Debug::NoLocking=true",
  ].flatMap((setting) => ["-o", setting]);

  // One broken third-party source fails the update, while the lists that matter have arrived.
  await run(aptGet, [...settings, "update"]).catch((error) => console.error(error.message.trim()));
  const download = ["install", "--download-only", "--reinstall", "--no-install-recommends", "--yes"];
  await run(aptGet, [...settings, ...download, "redis-server", "redis-tools"]);

  const root = join(folder, "root");
  await mkdir(root, { recursive: true });
  for (const file of await readdir(archives)) {
    if (file.endsWith(".deb")) await run("dpkg-deb", ["--extract", join(archives, file), root]);
  }
  await writeLauncher(folder, await libraryFolders(root));
}

async function libraryFolders(root) {
  const files = await readdir(root, { recursive: true });
  return [...new Set(files.filter((file) => /\.so(\.|$)/.test(file)).map(dirname))];
}

async function writeLauncher(folder, libraries) {
  const script = [
    "#!/bin/sh",
    'root="$(dirname "$0")/../root"',
    `export LD_LIBRARY_PATH="${libraries.map((path) => `$root/${path}`).join(":")}"`,
    'exec "$root/usr/bin/redis-server" "$@"',
  ];
  await mkdir(join(folder, "bin"));
  await writeFile(join(folder, "bin", "redis-server"), `${script.join("\n")}\n`, { mode: 0o755 });
}

async function fetchFromCondaForge(conda, folder) {
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await run(conda, ["create", "--yes", "--prefix", folder, ...channel, "redis-server"]);
}

function run(program, args) {
  return promisify(execFile)(program, args, { timeout: COMMAND_TIMEOUT_MS, maxBuffer: 2 ** 26 });
}
