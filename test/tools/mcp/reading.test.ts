import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadMcpConfig } from "../../../src/config/mcp.js";
import { describeArguments } from "../../../src/tools/mcp/arguments.js";
import { resultText } from "../../../src/tools/mcp/results.js";
import { beside, botFolder } from "./support.js";

const ref = (name: string) => `\${${name}}`;

function load(content: string | Buffer, env = {}) {
  const folder = botFolder();
  writeFileSync(join(folder, "mcp.json"), content);
  return loadMcpConfig(folder, env);
}

describe("mcp.json", () => {
  it("is optional, and may be empty", () => {
    expect([loadMcpConfig(botFolder(), {}), load(""), load("// none yet\n{}")]).toEqual([[], [], []]);
  });

  const pasted = `{ // from an editor
\u00A0\u00A0"inputs": [], "servers": {
    "db": {"type": "stdio", "command": "uvx", "args": ["--at=${ref("AT:-local:1")}", 5432,], "cwd": "db",
      "env": {"URL": "${ref("env:DB")}", "ID": 123456789012345678901, "NONE": null}, "autoApprove": []},
    /* remote */ "crm": {"transport": "Streamable-HTTP", "serverUrl": "https://crm.example/mcp",
      "headers": {"X-Key": "k ${ref("KEY")}"}, "oauth": {"client_id": "me", "scopes": ["a", "b"]}},
    "off": {"disabled": true, "url": "${ref("UNSET")}"},
  }}`;

  it.each([
    ["UTF-8", Buffer.from(pasted)],
    ["UTF-8 with a mark and CRLF", Buffer.from(`\uFEFF${pasted.replaceAll("\n", "\r\n")}`)],
    ["UTF-16", Buffer.from(`\uFEFF${pasted}`, "utf16le")],
  ])("is read as another client wrote it, in %s", (_, bytes) => {
    expect(load(bytes, { DB: `pg://${ref("KEY")}`, KEY: "$&" })).toEqual([
      {
        name: "db",
        transport: "stdio",
        command: "uvx",
        args: ["--at=local:1", "5432"],
        cwd: "db",
        env: { URL: `pg://${ref("KEY")}`, ID: "123456789012345678901" },
      },
      {
        name: "crm",
        transport: "http",
        url: "https://crm.example/mcp",
        headers: { "X-Key": "k $&" },
        oauth: { clientId: "me", scope: "a b" },
      },
    ]);
  });

  it.each([
    ['{"command": "x" "args": ["SECRET"]}', "a comma is missing"],
    ['{"command": “SECRET”}', "straight"],
    ['{"command": "C:\\SECRET"}', "Write \\ as \\\\"],
    ['{"command": "C:\\new\\tools.exe"}', "Write \\ as \\\\"],
    ['{"command": "x", "args": "SECRET"}', "a.args must be a list"],
    ['{"command": "x", "arg": ["SECRET"]}', "Did you mean args?"],
    ['{"command": "x", "cmd": "SECRET"}', "Did you mean command?"],
    [`{"command": "x", "args": ["${ref("env:K")}"], "env": {"K": "SECRET"}}`, "needs the variable K"],
    ['{"command": "x", "env": {"K": ["SECRET"]}}', "a.env.K must be text"],
    ['{"command": "x", "disabledTools": ["drop"]}', "errand.yaml"],
    ['{"command": "x", "url": "https://a.example"}', "Remove one"],
    ['{"command": "x"}, "a": {"command": "y"}', "a is there twice"],
    [`{"url": "${ref("GONE")}"}`, "a.url needs the variable GONE, which is not set. Set it in .env."],
    [`{"command": "${ref("input:token")}"}`, "only an editor"],
    ['{"url": "SECRET.example"}', "https:// URL"],
    ['{"url": "https://me:SECRET@a.example"}', "Authorization header"],
    ['{"url": "https://a.example", "headers": {"K": "SECRET…"}}', "a.headers.K holds a character"],
    ['{"url": "https://a.example", "type": "SECRET"}', '"stdio", "http" or "sse"'],
    ['{"url": "https://a.example", "type": "stdio"}', 'does not go with "url"'],
    ["```json", "Markdown fence"],
    ["{}", 'needs a "command"'],
  ])("names the line and the fix, and no value, for %s", (server, fix) => {
    const loading = () => load(`{"mcpServers": {\n"a": ${server}}}`);
    expect(loading).toThrow(fix);
    const message = expect.stringMatching(/^(?!.*SECRET).*mcp\.json:2: .*$/);
    expect(loading).toThrow(expect.objectContaining({ name: "SetupError", message }));
  });

  it("takes keys that only look misspelt", () => {
    const a = { url: "https://a.example", auth: { CLIENT_ID: "me" }, comment: "Ours", path: "/" };
    expect(load(JSON.stringify({ mcpServers: { a } }))).toMatchObject([{ oauth: { clientId: "me" } }]);
  });

  it("leaves a program the variables that only its own env sets", () => {
    const args = [`Authorization:${ref("AUTH")}`, ref("DB")];
    const a = { command: "mcp-remote", args, env: { AUTH: `Bearer ${ref("KEY")}`, DB: ref("DB") } };
    expect(load(JSON.stringify({ mcpServers: { a } }), { KEY: "k", DB: "pg" })).toMatchObject([
      { args: [args[0], "pg"], env: { AUTH: "Bearer k" } },
    ]);
  });

  it("does not pass over servers that stand outside mcpServers", () => {
    expect(() => load('{"db": {"command": "x"}}')).toThrow('has no "mcpServers"');
  });

  it("takes every example in the manual", () => {
    const examples = [
      ...readFileSync(beside("../../../docs/reference/mcp.md"), "utf8").matchAll(/```json\n(.*?)```/gs),
    ];
    const env = { GITHUB_TOKEN: "a", DATABASE_URL: "b", CRM_CLIENT_SECRET: "c" };
    const names = examples.flatMap(([, json = ""]) => load(json, env)).map(({ name }) => name);
    expect(names).toEqual(["github", "linear", "postgres", "files", "crm"]);
  });
});

describe("a tool's schema", () => {
  it("gets properties and items at every depth, and leaves data alone", () => {
    const open = { type: "object", properties: {}, additionalProperties: true };
    const { parameters } = describeArguments({
      $schema: "http://json-schema.org/draft-07/schema#",
      properties: {
        id: { type: "array" },
        type: { anyOf: [{ type: "array", items: { type: "object" } }], default: { type: "array" } },
        tree: { $ref: "#/definitions/node" },
      },
      definitions: { node: { type: ["object", "null"] } },
    });
    expect(parameters).toEqual({
      type: "object",
      properties: {
        id: { type: "array", items: {} },
        type: { anyOf: [{ type: "array", items: open }], default: { type: "array" } },
        tree: { $ref: "#/definitions/node" },
      },
      definitions: { node: { ...open, type: ["object", "null"] } },
    });
    expect(describeArguments({ type: "object" }).parameters).toEqual(open);
  });

  it("is a plain object for the model, while its alternatives are still enforced", () => {
    const by = (key: string) => ({ properties: { [key]: { type: "string" } }, required: [key] });
    const { parameters, validate } = describeArguments({
      $ref: "#/$defs/query",
      $defs: { query: { ...by("team"), oneOf: [by("id"), by("email")] } },
    });
    expect(Object.keys(parameters).sort()).toEqual(["$defs", "properties", "required", "type"]);
    expect([Object.keys(parameters.properties ?? {}), parameters.required]).toEqual([
      ["team", "id", "email"],
      ["team"],
    ]);
    expect(validate({ team: "a", id: "1" })).toEqual({ args: { team: "a", id: "1" } });
    expect(validate({ team: "a", id: "1", email: "e" })).toEqual({
      problem: expect.stringContaining("exactly one"),
    });
  });

  it("fills in defaults and names what is wrong, in any draft", () => {
    const { validate } = describeArguments({
      type: "object",
      required: null,
      properties: {
        size: { type: "number", minimum: 0, exclusiveMinimum: true, required: true },
        order: { enum: ["asc", "desc"], default: "asc" },
        note: { type: "string", nullable: true, default: null, pattern: "(?P<python>.)" },
        pair: { type: "array", items: [{ type: "string" }], additionalItems: false },
        child: { $ref: "#" },
      },
    });
    const given = { size: 1, note: null, pair: ["a"] };
    expect(validate(given)).toEqual({ args: { ...given, order: "asc" } });
    expect(given).not.toHaveProperty("order");
    expect(validate({ size: 0, order: "up", pair: ["a", "b"], child: {} })).toEqual({
      problem:
        'size: must be > 0; order: must be equal to one of the allowed values (["asc","desc"]); ' +
        "pair: must NOT have more than 1 items; child: must have required property 'size'",
    });
  });

  it("does not blame the caller for a default that breaks it", () => {
    const { validate } = describeArguments({ properties: { limit: { type: "integer", default: "ten" } } });
    expect(validate({})).toEqual({ args: {} });
  });
});

it("writes a result as text, with nothing twice and no binary data", () => {
  const image = { type: "image", mimeType: "image/png", data: "AAAAAAAA" } as const;
  const content = [{ type: "text", text: "hi" } as const];
  expect(resultText({ content, structuredContent: { result: "hi" } })).toBe("hi");
  expect(resultText({ content: [], structuredContent: { total: 3 } })).toBe('{"total":3}');
  expect(resultText({ content: [image], structuredContent: { data: image.data } })).toBe(
    '[Image: image/png, 6 bytes]\n\n{"data":"[binary]"}',
  );
  expect(resultText({ content: [{ type: "resource", resource: { uri: "a://b", text: "body" } }] })).toBe(
    "[Resource a://b]\nbody",
  );
});
