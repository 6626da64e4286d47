import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, realpathSync, rmSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { VARIABLES } from "../../src/config/variables.js";
import { writeFiles } from "../config/support.js";

const ours = (path: string) => new URL(`../../${path}`, import.meta.url);
const manifest = (fields: object) => JSON.stringify({ version: "1.0.0", type: "module", ...fields });

/** The real scripts in a small project whose packages are local, so that npm needs no network. */
const PROJECT = {
  "package.json": manifest({
    name: "clone",
    engines: { node: ">=20.19" },
    dependencies: { dotenv: "file:local/dotenv" },
    devDependencies: { typescript: "file:local/typescript", vitest: "file:local/vitest" },
  }),
  "tsconfig.json": JSON.stringify({
    compilerOptions: { module: "nodenext", rootDir: "src", outDir: "dist", noCheck: true, lib: ["es5"] },
    include: ["src"],
  }),
  "local/dotenv/package.json": manifest({ name: "dotenv", main: "index.js" }),
  "local/dotenv/index.js": `export { parse } from "${ours("node_modules/dotenv/dist/index.cjs")}";`,
  "local/typescript/package.json": manifest({ name: "typescript", bin: { tsc: "tsc.js" } }),
  "local/typescript/tsc.js": `import "${ours("node_modules/typescript/bin/tsc")}";`,
  "local/vitest/package.json": manifest({ name: "vitest", bin: { vitest: "vitest.js" } }),
  "local/vitest/vitest.js": `console.error("vitest", ...process.argv.slice(2), process.env.ERRAND_TEST_REDIS_SERVER);
    process.exitCode = 5;`,
  "scripts/redis.js": "export const findRedisServer = async () => process.env.FOUND_REDIS;",
  "examples/shop/errand.yaml": "",
  "src/config/variables.ts": `export { loadVariables } from "${ours("dist/config/variables.js")}";`,
  "src/cli/main.ts": `import { text } from "node:stream/consumers";
    const [args, { OPENAI_MODEL, REDIS_URL }] = [process.argv.slice(2), process.env];
    process.on("SIGTERM", () => process.exit(7));
    console.error("running");
    const input = await text(process.stdin);
    console.log(JSON.stringify({ args, input, folder: process.cwd(), OPENAI_MODEL, REDIS_URL }));
    process.exitCode = 3;`,
};
const COPIED = ["scripts/prepare.js", "scripts/start.js", "scripts/test.js"];

const clone = realpathSync(mkdtempSync(join(tmpdir(), "errand clone-")));
const inherited = Object.entries(process.env).filter(([name]) => !["CI", ...VARIABLES].includes(name));
const options = (env = {}) => ({
  cwd: clone,
  env: { ...Object.fromEntries(inherited), npm_config_offline: "true", ...env },
});
const remove = (path: string) => rmSync(join(clone, path), { recursive: true, force: true });

function run(script: string, args: string[] = [], env = {}) {
  const how = { ...options(env), input: "typed", encoding: "utf8" } as const;
  return spawnSync(process.execPath, [`scripts/${script}.js`, ...args], how);
}

function start(args: string[] = [], env = {}) {
  const { stdout, stderr, status } = run("start", args, env);
  expect(status, stderr).toBe(3);
  const seen = JSON.parse(stdout);
  return { ...seen, folder: relative(clone, seen.folder).replace("\\", "/"), stderr };
}

function addForThisTest(files: Record<string, string | Buffer>) {
  writeFiles(clone, files);
  onTestFinished(() => Object.keys(files).forEach(remove));
}

let firstStart: ReturnType<typeof start>;

beforeAll(() => {
  writeFiles(clone, PROJECT);
  for (const path of COPIED) cpSync(fileURLToPath(ours(path)), join(clone, path));
  execFileSync("npm install --package-lock-only --no-audit", { ...options(), shell: true });
  firstStart = start([], { NODE_ENV: "production" });
}, 90_000);
afterAll(() => remove("."));

describe("npm start", () => {
  it("installs, builds and opens the example's chat, leaving stdin and stdout to it", () => {
    expect(firstStart).toMatchObject({ args: ["chat"], folder: "examples/shop", input: "typed" });
    expect(firstStart.stderr).toMatch(/Installing.*Building.*examples\/shop/s);
  });

  it.each([
    [["audit", "--json", "a b"], {}, {}, ["audit", "--json", "a b"], "examples/shop"],
    [[], {}, { DISCORD_TOKEN: "token" }, ["start"], ""],
    [[], { ".env": Buffer.from("\uFEFFSLACK_BOT_TOKEN=xoxb-1", "utf16le") }, {}, ["start"], ""],
    [[], { ".env": "DISCORD_TOKEN token" }, {}, ["start"], ""],
    [[], { ".env": "DISCORD_TOKEN= # later", "errand.yaml": "" }, {}, ["chat"], "examples/shop"],
    [["chat"], { "errand.yaml": "" }, {}, ["chat"], ""],
    [["init"], {}, {}, ["init"], ""],
  ])("picks the command and folder, and repeats no set-up: %#", (given, files, env, args, folder) => {
    addForThisTest(files);
    const started = start(given, env);
    expect(started).toMatchObject({ args, folder });
    expect(started.stderr).not.toMatch(/Installing|Building/);
  });

  it("lends the example the clone's model, but not its store", () => {
    addForThisTest({ ".env": "OPENAI_MODEL=mine\nREDIS_URL=redis://localhost" });
    const started = start();
    expect(started).toMatchObject({ folder: "examples/shop", OPENAI_MODEL: "mine" });
    expect(started).not.toHaveProperty("REDIS_URL");
  });

  it("lets the command handle signals", async () => {
    const child = spawn(process.execPath, ["scripts/start.js", "start"], options());
    onTestFinished(() => void child.kill("SIGKILL"));
    let stderr = "";
    child.stderr.on("data", (chunk) => {
      stderr += chunk;
    });
    await expect.poll(() => stderr).toContain("running");
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([7, null]);
  });

  it("stops at a failed build, and later builds into a clean folder", () => {
    writeFiles(clone, { "src/broken.ts": "const = ;" });
    const failed = run("start");
    expect(failed).toMatchObject({ status: 1, stdout: "" });
    expect(failed.stderr).toMatch(/broken\.ts.*Could not build/s);

    remove("src/broken.ts");
    expect(start().stderr).toContain("Building");
    expect(existsSync(join(clone, "dist/broken.js"))).toBe(false);
  });

  it("installs again when the lock file is newer", () => {
    utimesSync(join(clone, "node_modules/.package-lock.json"), 0, 0);
    expect(start().stderr).toContain("Installing");
  });
});

describe("npm test", () => {
  it("hands vitest its arguments and the Redis server, and returns its exit code", () => {
    const result = run("test", ["-t", "name"], { FOUND_REDIS: "/bin/redis-server", CI: "true" });
    expect(result).toMatchObject({ status: 5, stderr: "vitest run -t name /bin/redis-server\n" });
  });

  it("warns before and after a run with no Redis", () => {
    expect(run("test").stderr).toMatch(/SKIPPED.*vitest run undefined.*SKIPPED/s);
  });

  it("fails in CI with no Redis", () => {
    const { status, stderr } = run("test", [], { CI: "true" });
    expect(status).toBe(1);
    expect(stderr).toMatch(/^No Redis server was found, and CI needs one/);
  });
});
