import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { type ToolContext, ToolError, z } from "../../src/index.js";
import { SetupError } from "../../src/ports/errors.js";
import { loadTools } from "../../src/tools/load.js";
import { folderWith } from "../config/support.js";

const IMPORT = 'import { defineTool, ToolError, z } from "errand";\n';
const REQUIRE = 'const { defineTool, ToolError, z } = require("errand");\n';

const tool = (name: string, changes = "") =>
  `defineTool({ name: "${name}", description: "Does it.", effect: "read", schema: z.object({}),
    execute() { return new ToolError("no"); }, ${changes} })`;
const file = (name: string, changes = "") => `${IMPORT}export default ${tool(name, changes)};`;

const load = (files: Record<string, string | Buffer>) => loadTools(folderWith(files));
const namesIn = async (files: Record<string, string>) => (await load(files)).map(({ name }) => name);
const context = {} as ToolContext;

async function refusalOf(files: Record<string, string | Buffer>) {
  const error = await load(files).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SetupError);
  return error.message;
}

describe("loadTools", () => {
  it("finds none where there is no tools folder", async () => {
    expect(await load({})).toEqual([]);
  });

  it.each([
    ["nothing installed", {}],
    [
      "another copy of Errand installed",
      {
        "package.json": '{"type": "module"}',
        "node_modules/errand/index.js": `exports.defineTool = (tool) => tool;
          exports.ToolError = class extends Error {};
          exports.z = { object() {} };`,
      },
    ],
  ])("gives every kind of file the running Errand, with %s", async (_, installed) => {
    const tools = await load({
      ...installed,
      "tools/f.cjs": `${REQUIRE}module.exports = ${tool("cjs")};`,
      "tools/e.mjs": `${file("mjs")}\nawait Promise.resolve();`,
      "tools/d.js": file("js"),
      "tools/c.cts": `${REQUIRE}module.exports = [${tool("cts")}] as unknown[];`,
      "tools/b.mts": file("mts"),
      "tools/a.ts": `\uFEFF${file("ts")}\r\nexport enum Size { Small }`,
    });
    expect(tools.map(({ name }) => name)).toEqual(["ts", "mts", "cts", "js", "mjs", "cjs"]);
    for (const each of tools) expect(each.execute({}, context)).toBeInstanceOf(ToolError);
  });

  it("passes over helpers, tests, declarations and sub-folders", async () => {
    const others = [
      "_db.ts",
      ".a.ts",
      "a.test.ts",
      "a.spec.ts",
      "a.d.ts",
      "a.d.mts",
      "lib/b.ts",
      "c.js/index.js",
      "notes.md",
    ];
    const files = Object.fromEntries(others.map((name) => [`tools/${name}`, "throw new Error('loaded');"]));
    expect(await namesIn({ ...files, "tools/a.ts": file("a") })).toEqual(["a"]);
  });

  it("counts each exported tool once, and nothing else", async () => {
    const names = await namesIn({
      "tools/a.ts": `${IMPORT}export { b } from "./b.js";
        export const a = ${tool("a")};
        export const client = { execute() {} }, rooms = [{ name: "Attic", description: "Small" }], none = null;
        export default [a, ${tool("listed")}];`,
      "tools/b.ts": `${IMPORT}export const b = ${tool("b")};`,
      "tools/c.ts": `export { a } from "./a.js";`,
    });
    expect(names.sort()).toEqual(["a", "b", "listed"]);
  });

  it("runs a shared helper once", async () => {
    const usesHelper = (name: string) => `import { db } from "./_db.js";\n${file(name, "execute: () => db")}`;
    const [a, b] = await load({
      "tools/_db.ts": "export const db = new Map();",
      "tools/a.ts": usesHelper("a"),
      "tools/b.ts": usesHelper("b"),
    });
    expect(a?.execute({}, context)).toBeInstanceOf(Map);
    expect(a?.execute({}, context)).toBe(b?.execute({}, context));
  });

  it("follows links, as a mounted ConfigMap has", async () => {
    const folder = folderWith({ "tools/..data/a.ts": file("a") });
    symlinkSync(join(folder, "tools/..data/a.ts"), join(folder, "tools/a.ts"));
    expect(await loadTools(folder)).toMatchObject([{ name: "a" }]);
  });

  it("lends its zod, unless the folder has its own", async () => {
    const files = { "tools/a.ts": `import { string } from "zod";\n${file("a", "execute: () => string")}` };
    const [lent] = await load(files);
    const [own] = await load({ ...files, "node_modules/zod/index.js": 'exports.string = "own";' });
    expect(lent?.execute({}, context)).toBe(z.string);
    expect(own?.execute({}, context)).toBe("own");
  });

  it.each([
    ["\nexport const = 1;", /a\.ts:2 failed to load \(.*Unexpected token/],
    ["\n\nthrow new Error('Set CRM_URL');", /a\.ts:3 failed to load \(Set CRM_URL\)/],
    ['import "left-out";', /Cannot find module 'left-out'\)\. Install that package/],
    ['import "./_gone.js";', /Cannot find module '.\/_gone.js'\)\. Correct the file/],
    ["export const helper = () => 1;", /a\.ts exports no tool.*name with _/],
    [file("look up"), /a\.ts: the tool "look up" needs a name of 1 to 64/],
    [file("x".repeat(65)), /needs a name/],
    [file("a", "name: undefined"), /a tool needs a name/],
    [file("a", 'description: " "'), /needs a description/],
    [file("a", "effect: undefined"), /needs effect: "read", or "write"/],
    [file("a", "schema: { id: z.string() }"), /needs a schema made with z.object/],
    [file("a", "schema: z.string()"), /needs a schema made with z.object/],
    [file("a", "schema: z.object({ at: z.date() })"), /cannot become JSON Schema \(Date/],
    [file("a", "execute: undefined"), /needs an execute function/],
    [file("a", "timeoutMs: 2 ** 31"), /needs timeoutMs/],
    [file("a", 'timeoutMs: "5s"'), /needs timeoutMs/],
    [file("a", "timeout: 5000"), /Use timeoutMs/],
    [file("a", 'approval: "always"'), /Set it under tools in errand.yaml/],
    [file("a", "needsApproval: true"), /has needsApproval, which is not read/],
    [file("a", 'rateLimit: "1/min"'), /has rateLimit, which is not read/],
    [file("a", 'idempotent: "no"'), /idempotent to be true or false/],
    [file("a", 'secrets: "card"'), /array of argument names/],
    [file("a", "title: 7"), /title to be a function, or text/],
    [file("a", 'preview: "order_status"'), /preview to be a function, or a read such as/],
    [file("a", 'preview: { tool: "b" }'), /preview to be a function, or a read such as/],
    [file("a", 'subject: "order"'), /subject to be a function, or an array/],
    [file("a", "undo() {}"), /undo to name a write/],
    [file("a", 'undo: { tool: "b", args: {}, within: "1h" }'), /undo\.within, which is not read/],
    [file("a", 'undo: { tool: "b", args: {}, withinMs: "1h" }'), /withinMs to be a number/],
  ])("refuses a faulty file: %#", async (source, message) => {
    expect(await refusalOf({ "tools/a.ts": source })).toMatch(message);
  });

  it("reads UTF-16, and names what else an editor got wrong", async () => {
    const source = file("a", 'description: "Größe"');
    const tools = await load({ "tools/a.ts": Buffer.from(`\uFEFF${source}`, "utf16le") });
    expect(tools).toMatchObject([{ description: "Größe" }]);
    const message = await refusalOf({
      "tools/a.ts": Buffer.from(source, "latin1"),
      "tools/b.ts.txt": source,
      "tools/c.JS": source,
    });
    expect(message).toMatch(
      /a\.ts:3: .*Save the file as UTF-8\.\n.*Rename it to b\.ts, .*\n.*Rename it to c\.js/,
    );
  });

  it("reports all faults at once, and both files of a repeated name", async () => {
    const message = await refusalOf({
      "tools/a.ts": file("same"),
      "tools/b.ts": file("same"),
      "tools/c.ts": "",
    });
    expect(message).toMatch(/b\.ts: the tool "same" has the same name as one in .*a\.ts/);
    expect(message).toMatch(/c\.ts exports no tool/);
  });
});
