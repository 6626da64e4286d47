// biome-ignore-all lint/suspicious/noTemplateCurlyInString: ${NAME} is errand.yaml's own syntax.

import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { parseSettings } from "../../src/config/settings.js";
import { SetupError } from "../../src/ports/errors.js";
import type { Scope } from "../../src/ports/tools.js";
import { checkArguments } from "../../src/tools/arguments.js";
import { declaredTools } from "../../src/tools/declared/index.js";
import type { ToolContext } from "../../src/tools/define-tool.js";
import { fromTool } from "../../src/tools/definitions.js";
import { ToolFile } from "../../src/tools/results/tool-file.js";
import { folderWith, refusalOf } from "../config/support.js";

const TOKEN = "s3cret/t+ken";

/** The entry's first line is line 4 of the file. */
const fileWith = (entry: string) => `tools:\n  t:\n    description: d\n${entry.replace(/^/gm, "    ")}`;

function declare(entry: string, env: NodeJS.ProcessEnv = {}, files = {}) {
  const folder = folderWith(files);
  const [tool] = declaredTools(
    parseSettings(fileWith(entry)),
    { TOKEN, NODE: process.execPath, ...env },
    folder,
  );
  if (!tool) throw new Error("No tool was declared.");
  const run = async (args: object = {}, signal = new AbortController().signal, name = "Ann Lee") => {
    const context = { signal, callId: "c0ffee-1", requester: { id: "web:ann", name } } as ToolContext;
    return tool.execute(tool.schema.parse(args), context);
  };
  const call = async (...given: Parameters<typeof run>) => String(await run(...given));
  const problemWith = (args: object) => tool.schema.safeParse(args).error?.issues[0]?.message;
  return { tool, run, call, problemWith, folder };
}

const failureOf = (call: Promise<unknown>) => call.then(() => "no failure", String);

async function serve(
  answer = (response: ServerResponse, _request: IncomingMessage): unknown => response.end("ok"),
) {
  const seen: { method?: string; url?: string; headers: IncomingMessage["headers"]; body: string }[] = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: await text(request) });
    answer(response, request);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { seen, server, env: { API: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` } };
}

describe("a declaration", () => {
  it("gives the model typed parameters", () => {
    const { tool, problemWith } = declare(`parameters:
  id: {pattern: 'a|b+', description: Which, max: 3}
  size: {type: integer, enum: [1, 2], default: 2}
  when: {type: number, min: 0.5, optional: true}
  all: boolean
command: x {id} {size} {all} --when={when}`);
    expect(z.toJSONSchema(tool.schema, { io: "input" })).toMatchObject({
      properties: {
        id: { type: "string", description: "Which", maxLength: 3, pattern: "^(?:a|b+)$" },
        size: { enum: [1, 2], default: 2 },
        when: { type: "number", minimum: 0.5 },
        all: { type: "boolean" },
      },
      required: ["id", "all"],
    });
    expect(tool.schema.parse({ id: "bb", all: false })).toEqual({ id: "bb", all: false, size: 2 });
    expect(problemWith({ id: "ab", all: true })).toMatch(/must match/);
  });

  it("keeps digits as text where the declaration shows that they are", () => {
    const { tool } = declare(`command: x {a} {b} {c}
parameters: {a: {type: string, default: 10}, b: {default: 007}, c: {enum: [1, all], default: 1}}`);
    expect(tool.schema.parse({})).toEqual({ a: "10", b: "007", c: "1" });
  });

  it.each([
    ["http: {url: 'http://127.0.0.1/'}", "read"],
    ["http: {url: 'http://127.0.0.1/', method: head}", "read"],
    ["http: {url: 'http://127.0.0.1/', method: delete}", "write"],
    ["command: ls", "write"],
    ["command: ls\neffect: read", "read"],
    ["command: ls ${UNSET}\nenabled: false", "write"],
  ])("%j is a %s", (entry, effect) => {
    expect(declare(entry).tool.effect).toBe(effect);
  });

  const A = "parameters: {a: string}\n";
  const OPTIONAL = "parameters: {a: {optional: true}}\n";
  const BOTH = "parameters: {a: {optional: true}, b: string}\n";
  const HTTP = "http:\n  url: http://127.0.0.1/\n";
  it.each([
    ["effect: read", /:2: tools.t describes a tool that does nothing. Add http or command/],
    [`${HTTP}command: ls`, /:2: tools.t has both http and command/],
    [`${HTTP}cwd: .`, /:6: tools.t.cwd applies only to a tool with a command/],
    [`${A}command: ls`, /:4: tools.t.parameters.a is never used. Write \{a\}/],
    [`${A}command: ls {{a}}`, /parameters.a is never used/],
    [`${A}command: ls {a} {b}`, /:5: tools.t.command uses \{b\}, which is not a parameter.*are: a/],
    [`${A}command: ls {a}\nsecrets: b`, /:6: tools.t.secrets names b/],
    [`${A}command: ls {a}\napproval: {when: {b: 1}}`, /:6: tools.t.approval names b/],
    ["parameters: {a: text}", /:4: tools.t.parameters.a is "text", but must be string or number/],
    ["parameters: {a: {required: true}}", /required unless it has a default/],
    ["parameters: {a: {type: boolean, min: 1}}", /a.min is not a known key/],
    ["parameters: {a: {type: integer, default: 1.5}}", /a.default is "1.5", but must be a whole number/],
    [
      "parameters: {a: {enum: [x], default: y}}",
      /a.default is "y", but must be a value that the parameter allows/,
    ],
    ["parameters: {a: {enum: []}}", /a.enum is empty/],
    ["parameters: {a: {min: 2, max: 1}}", /a.min is above max/],
    ["parameters: {a: {pattern: 'a)(b'}}", /must be a regular expression/],
    ["parameters:\n  a:\n    pattern: [a-z]+", /:6: .*'single quotes'/],
    ["parameters: {a: {default: false}}", /:4: tools.t.parameters.a has no type.*Add type: boolean/],
    ["parameters: {a: {default: 10, max: 50}}", /Add type: integer/],
    ["parameters: {a: {enum: [1, 2.5]}}", /Add type: number/],
    ["parameters: {constructor: string}", /JavaScript reserves/],
    ["http: {method: POST}", /:4: tools.t.http.url is empty/],
    ["http: {url: example.com/a}", /url must start with https/],
    [`${A}http:\n  url: https://{a}.example.com/`, /:6: tools.t.http.url has a parameter in its host/],
    [`${A}http:\n  url: \${API}{a}`, /has a parameter in its host/],
    [`${A}http:\n  url: \${SCHEME}/{a}`, /:6: tools.t.http.url has a parameter in its host/],
    [`${A}http:\n  url: http://127.0.0.1/?{a}`, /braces in a query's name/],
    [`${OPTIONAL}http:\n  url: http://127.0.0.1/{a}`, /cannot do without \{a\}/],
    [`${OPTIONAL}${HTTP}  query:\n    q: open {a}`, /:8: tools.t.http.query.q cannot do without \{a\}/],
    ["http:\n  url: ${TOKEN}/a", /:5: tools.t.http.url is not an http/],
    ["http:\n  url: http://me:pw@127.0.0.1/", /Send an Authorization header instead/],
    [`${HTTP}  body: {a: 1}`, /:6: tools.t.http.body cannot be sent with GET/],
    [`${HTTP}  body: '{"a": 1}'`, /body is text, but must be a section/],
    [`${HTTP}  method: PUT\n  body: {a: $TOKEN}`, /:7: tools.t.http.body.a holds \$TOKEN/],
    [`${A}${HTTP}  method: PUT\n  body: [{"{a}": "{a}"}]`, /:8: tools.t.http.body has braces in a key/],
    [`${HTTP}  headers: {Host: a}`, /headers.Host is a header that Errand manages/],
    [`${HTTP}  headers: {A: Bearer \${TOKEN}}`, /:6: .*holds braces in "quotes"/],
    [
      `${HTTP}  headers:\n    A: Bearer $TOKEN`,
      /:7: tools.t.http.headers.A holds \$TOKEN.*Write \$\{TOKEN\}/,
    ],
    [`${HTTP}  headers:\n    A: \${UNSET}`, /:7: tools.t.http.headers.A needs UNSET, which is not set/],
    [`${HTTP}  headers:\n    A: \${LINES}`, /needs LINES to be one line/],
    ["command: ls ${A:-b}", /more than a name in it/],
    ["command: ls | wc", /:4: tools.t.command holds \|, but no shell runs it/],
    ["command: ls ~/logs", /holds ~.*Write \$\{HOME\}/],
    ["command: ls\nenv: {A: ~/.kube/config}", /:5: tools.t.env.A holds ~/],
    ["command: ls\ncwd: ~/app", /:5: tools.t.cwd holds ~/],
    ['command: curl -H "Bearer $TOKEN"', /holds \$TOKEN.*Write \$\{TOKEN\}.*'single quotes'/],
    ["command: |\n  ls\n  pwd", /has several lines/],
    ["command: echo it's", /a quote with no partner/],
    ["command: A=1 ls", /Move that under env/],
    ["command: []", /names no program/],
    ["command: ls\ncwd: nowhere", /:5: tools.t.cwd is not a folder/],
    [`${A}command: ls\ncwd: {a}`, /cwd holds a parameter/],
    [`${A}command: bin/{a}`, /a parameter in its program/],
    [`${A}command:\n  - ls\n  - --{a}`, /:7: tools.t.command lets \{a\} complete a flag's name/],
    [`${A}command: /bin/bash -lc "echo {a}"`, /into a shell script/],
    [`${OPTIONAL}command: ls -n {a}`, /cannot do without \{a\}/],
    [`${OPTIONAL}command: cp {a} b`, /cannot do without \{a\}/],
    [`${BOTH}command: rm --match={b},{a} x`, /command would lose \{b\} whenever \{a\}/],
    [`${BOTH}command: rm {b}/{a}`, /command would lose \{b\} whenever \{a\}/],
    [`${BOTH}command: rm\nenv: {A: "{b}/{a}"}`, /env.A would lose \{b\} whenever \{a\}/],
  ])("is refused with its place and the fix: %j", (entry, expected) => {
    const message = refusalOf(() => declare(entry, { LINES: `${TOKEN}\nB: c`, SCHEME: "http:/" }));
    expect(message).toMatch(expected);
    expect(message).not.toContain(TOKEN);
  });

  it.each([
    ["tools: {t: {command: ls}}", /tools.t needs a description/],
    ["tools: {t*: {description: d, command: ls}}", /with no \*/],
  ])("needs a name and a description: %j", (yaml, expected) => {
    expect(refusalOf(() => parseSettings(yaml))).toMatch(expected);
  });

  it("never causes any other kind of error", () => {
    const page = readFileSync(new URL("../../docs/reference/no-code-tools.md", import.meta.url), "utf8");
    const yaml = /```yaml\n(.*?)```/s.exec(page)?.[1] ?? "";
    const folder = folderWith();
    const load = (text: string) => declaredTools(parseSettings(text), { GITHUB_TOKEN: TOKEN }, folder);
    expect(load(yaml).map(({ name }) => name)).toEqual(["open_issue", "pods"]);
    const edits = fc.tuple(fc.nat(yaml.length), fc.nat(8), fc.constantFrom(..."\n :#$[]{}\\\"'?"));
    const property = fc.property(edits, ([at, removed, inserted]) => {
      try {
        load(yaml.slice(0, at) + inserted + yaml.slice(at + removed));
      } catch (error) {
        expect(error).toBeInstanceOf(SetupError);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

describe("an HTTP tool", () => {
  const GET = "http:\n  url: ${API}/a\n  headers:\n    Authorization: Bearer ${TOKEN}";
  const POST = `${GET}\n  method: POST\n  body: {a: 1}`;

  it("fills the path, query, headers and body, and keeps types", async () => {
    const { seen, env } = await serve();
    const { call } = declare(
      `parameters: {id: string, note: string, n: integer, on: boolean, tag: {optional: true}}
http:
  method: put
  url: \${API}/orders/{id}?note={note}&tag={tag}
  query:
    key: \${TOKEN}
  headers:
    X-Tag: {tag}
    X-Id: id {id}
  body:
    n: {n}
    on: "{on}"
    tag: {tag}
    list: ["{tag}", "{n} of them", 1.5, "2", false, null, 1234567890123456789]
    deep: {note: "{note}", text: '\\{n} { n }'}`,
      env,
    );
    const note = 'ü","admin":true&x={id} ${TOKEN}';
    expect(await call({ id: "a b?#%2e", note, n: 3, on: false })).toBe("HTTP 200 OK\nok");
    expect(seen).toMatchObject([
      {
        method: "PUT",
        url: `/orders/a%20b%3F%23%252e?note=${encodeURIComponent(note)}&key=s3cret%2Ft%2Bken`,
        headers: { "x-id": "id a b?#%2e", "content-type": "application/json" },
      },
    ]);
    expect(seen[0]?.headers).not.toHaveProperty("x-tag");
    expect(JSON.parse(seen[0]?.body ?? "")).toEqual({
      n: 3,
      on: false,
      list: ["3 of them", 1.5, "2", false, null, "1234567890123456789"],
      deep: { note, text: "{n} { n }" },
    });
  });

  it("sends a form, and a slash that a pattern allows", async () => {
    const { seen, env } = await serve();
    const { call, problemWith } = declare(
      `parameters: {a: {pattern: '.+'}}
http:
  method: POST
  url: \${API}/{a}
  headers: {Content-Type: application/x-www-form-urlencoded}
  body: {a: {a}, b: 2}`,
      env,
    );
    await call({ a: "x/y&b=1" });
    expect(seen).toMatchObject([{ url: "/x%2Fy%26b%3D1", body: "a=x%2Fy%26b%3D1&b=2" }]);
    expect(problemWith({ a: "x/../y" })).toMatch(/part of a path/);
  });

  it("refuses, before any approval, a value that would change the path or add a header", () => {
    const { problemWith } = declare(
      "parameters: {id: string, h: {default: x}}\nhttp:\n  url: http://127.0.0.1/a/{id}/b\n  headers: {H: {h}}",
    );
    for (const id of ["", " ", ".", "..", "..;x", "../x", "a/b", "a\\b", "a\0", "\ud800"]) {
      expect(problemWith({ id }), id).toMatch(/^id /);
    }
    expect(problemWith({ id: "v1..2", h: "a\r\nAdmin: 1" })).toBe("h must be one line of ASCII text.");
  });

  it("shows no variable that the server repeats", async () => {
    const spellings = [TOKEN, encodeURIComponent(TOKEN), TOKEN.replace("/", "\\/")].join(" ");
    const { env } = await serve((response) => response.writeHead(401, TOKEN).end(spellings));
    expect(await failureOf(declare(GET, env).call())).toBe(
      "ToolError: HTTP 401 ${TOKEN}\n${TOKEN} ${TOKEN} ${TOKEN}",
    );
  });

  it("stops reading an endless answer, and shows no half of a secret at the cut", async () => {
    const { env } = await serve((response) =>
      response.write(`${".".repeat(49_999_993)}${TOKEN.slice(0, 8)}`),
    );
    const text = await declare(GET, env).call();
    expect(text.replace(/\.{9}\.*/g, "…")).toMatch(
      /^HTTP 200 OK\n…\n\[About .* not kept.]\n…\n\[Reading stopped .*]$/,
    );
  });

  it.each(["utf8", "utf16le"] as const)(
    "keeps the start and the end of a long answer in %s, masked",
    async (encoding) => {
      const body = Buffer.from(`\ufeffstart ${`${TOKEN}${TOKEN}é`.repeat(220_000)} end`, encoding);
      const { env } = await serve((response) => response.end(body));
      const text = await declare(GET, env).call();
      expect(text.length).toBeLessThan(5_000_000);
      expect(text.replace(/\$\{TOKEN}|é/g, "")).toMatch(/^HTTP 200 OK\nstart \n\[About .* not kept.]\n end$/);
    },
  );

  it.each([
    [{ "content-type": "image/png" }, "\x89PNG", "chart.png", "image/png"],
    [
      { "content-disposition": "attachment; filename*=UTF-8''K%C3%B6ln.xlsx" },
      "PK\0",
      "Köln.xlsx",
      undefined,
    ],
  ])("gives a binary answer as a file: %j", async (headers, content, name, type) => {
    const bytes = Buffer.from(content, "latin1");
    const { env } = await serve((response) => response.writeHead(200, headers).end(bytes));
    expect(await declare("http: {url: '${API}/chart'}", env).run()).toEqual([
      "HTTP 200 OK",
      new ToolFile(name, bytes, type),
    ]);
  });

  it("sends a long number with every digit, as the number or the text that is declared", async () => {
    const id = "7312345678901234567";
    const { env, seen } = await serve((response) => response.end(`{"id":${id}}`));
    const { tool, call, problemWith } = declare(
      `parameters: {id: integer, ref: string, few: {type: number, max: 9, optional: true}}
http: {method: POST, url: '\${API}/{id}', body: {id: '{id}', ref: '{ref}', note: 'of {id}', few: '{few}'}}`,
      env,
    );
    const { spec, validate } = fromTool(tool);
    const args = { id, ref: id };
    expect(spec.parameters.properties).toMatchObject({ id: { type: "integer" } });
    expect(
      await checkArguments(spec, `{"id":${id},"ref":${id}}`, (given) => validate(given, {} as Scope)),
    ).toEqual({ args });
    expect(await call(args)).toBe(`HTTP 200 OK\n{"id":${id}}`);
    expect(seen).toMatchObject([{ url: `/${id}`, body: `{"id":${id},"ref":"${id}","note":"of ${id}"}` }]);
    expect(problemWith({ ...args, few: id })).toContain("<=9");
    expect(problemWith({ ref: id })).toContain("expected number");
  });

  it.each([
    ["text/plain; charset=iso-8859-1", Buffer.from("Köln", "latin1"), "Köln"],
    ["text/plain; charset=unheard-of", Buffer.from("Köln"), "Köln"],
    [
      "image/png",
      Buffer.from(`\0${TOKEN}`),
      "(a file that holds the value of one of this tool's variables, not kept)",
    ],
  ])("reads %s", async (type, bytes, expected) => {
    const { env } = await serve((response) => response.setHeader("content-type", type).end(bytes));
    expect(await declare(GET, env).call()).toBe(`HTTP 200 OK\n${expected}`);
  });

  it.each<[string, (response: ServerResponse) => unknown, RegExp]>([
    ["a 4xx", (response) => response.writeHead(422).end("No title"), /^ToolError: HTTP 422 .*\nNo title/],
    ["a 5xx", (response) => response.writeHead(502).end(), /^Error: HTTP 502/],
    [
      "a 302",
      (response) => response.writeHead(302, { location: "/login" }).end(),
      /^Error: HTTP 302.*\/login/,
    ],
    ["a 301", (response) => response.writeHead(301, { location: "/a" }).end(), /^Error: HTTP 301/],
    ["a lost connection", (response) => response.destroy(), /^Error: The connection ended/],
    ["half an answer", (response) => response.write("{", () => response.destroy()), /^Error: .*broke off/],
  ])("sends a write once, and is sure only if nothing was done: %s", async (_, answer, expected) => {
    const { seen, env } = await serve(answer);
    expect(await failureOf(declare(POST, env).call())).toMatch(expected);
    expect(seen).toHaveLength(1);
  });

  it("knows that a refused connection or a failed handshake sent nothing", async () => {
    const { server, env } = await serve();
    const overTls = declare(POST, { API: env.API.replace("http", "https") });
    expect(await failureOf(overTls.call())).toMatch(/^ToolError: .*nothing was sent/);
    const { call } = declare(POST, env);
    const closed = once(server.close(), "close");
    expect(await failureOf(call())).toBe(
      "ToolError: The server could not be reached (ECONNREFUSED), so nothing was sent.",
    );
    await closed;
  });

  it("hangs up when aborted", async () => {
    const abort = new AbortController();
    const { env } = await serve(() => abort.abort());
    expect(await failureOf(declare(POST, env).call({}, abort.signal))).toMatch(
      /^Error: The connection ended/,
    );
  });

  it("follows a 301 for a read, with its body", async () => {
    const { seen, env } = await serve((response, { url }) =>
      response.writeHead(url === "/a" ? 301 : 200, { location: "/b" }).end(),
    );
    expect(await declare(`${POST}\neffect: read`, env).call()).toBe("HTTP 200 OK");
    expect(seen[1]).toMatchObject({ url: "/b", body: '{"a":1}' });
  });

  it("follows redirects within the site only, and not for ever", async () => {
    const other = await serve();
    let location = "/b";
    const { seen, env } = await serve((response, { url }) =>
      response.writeHead(url === "/a" ? 307 : 200, { location }).end(),
    );
    const { call } = declare(POST, env);
    expect(await call()).toBe("HTTP 200 OK");
    expect(seen[1]).toMatchObject({
      url: "/b",
      body: '{"a":1}',
      headers: { authorization: `Bearer ${TOKEN}` },
    });

    location = other.env.API;
    expect(await failureOf(call())).toMatch(/^ToolError: .*not followed/);
    expect(other.seen).toEqual([]);
    location = "/a";
    expect(await failureOf(call())).toMatch(/more than 5 times/);
  });
});

describe("a command tool", () => {
  const script = (source: string, rest = "", env = {}) =>
    declare(`command: \${NODE} main.cjs ${rest}`, env, { "main.cjs": source });

  it("keeps each value in its one argument, with no shell", async () => {
    const { call } = script(
      "console.log(JSON.stringify(process.argv.slice(2)))",
      `{a} "b {a}" --c={c} --d={d} '' {.items[*]} {{.Name}} \\ 'x|y \\ $NF' {d}
parameters: {a: string, c: string, d: {optional: true}}`,
    );
    const a = `x --force; $(id) "'\n* \${TOKEN}`;
    const args = [a, `b ${a}`, "--c=-1", "", "{.items[*]}", "{{.Name}}", "x|y \\ $NF"];
    expect(JSON.parse(await call({ a, c: "-1" }))).toEqual(args);
  });

  it("refuses, before any approval, a value that would become a flag", () => {
    const { problemWith } = declare(`command: x {a} {b}-web {n} {mode} {phone}
parameters:
  a: {default: a}
  b: {default: b}
  n: {type: integer, default: 1}
  mode: {enum: [--dry-run], default: --dry-run}
  phone: {pattern: '[-+0-9]+', default: "+49"}`);
    expect(problemWith({})).toBeUndefined();
    for (const args of [
      { a: "--all" },
      { a: "-" },
      { a: "@file" },
      { a: "+x" },
      { b: "" },
      { n: -9 },
      { phone: "-1" },
    ]) {
      expect(problemWith(args)).toMatch(new RegExp(`^${Object.keys(args)} must not`));
    }
  });

  it("runs in its folder with a clean environment, and shows no variable", async () => {
    const { call, folder } = declare(
      "command: ${NODE} main.cjs\ncwd: work\nenv:\n  KEY: ${TOKEN}\n  WHO: {who}\nparameters: {who: string}",
      { PATH: "/bin", SLACK_BOT_TOKEN: "xoxb-1", NODE_OPTIONS: "--wrong" },
      {
        "work/main.cjs":
          "const {__CF_USER_TEXT_ENCODING, ...env} = process.env; console.log(JSON.stringify([process.cwd(), env]))",
      },
    );
    expect(JSON.parse(await call({ who: "Ann" }))).toEqual([
      join(folder, "work"),
      { PATH: "/bin", KEY: "${TOKEN}", WHO: "Ann" },
    ]);
  });

  it("shows no password that a program decodes, or encodes for a header", async () => {
    const { call } = script(
      "console.log(decodeURIComponent(new URL(process.argv[2]).password), btoa(process.argv[3]))",
      "${DB} ${LOGIN}",
      { DB: "postgres://me:p%40ssword@db/shop", LOGIN: "ann@shop.test:hunter2" },
    );
    expect(await call()).toBe("${DB} ${LOGIN}");
  });

  it.each([124, 130, 137, 143])("does not know what a script did that exits with %i", async (code) => {
    expect(await failureOf(script(`process.exit(${code})`).call())).toBe(
      `Error: The command was ended before it finished (exit code ${code}).`,
    );
  });

  it("names a script's first line as a reason why it did not start", async () => {
    const { call, folder } = declare("command: ./a.sh", {}, { "a.sh": "#!/bin/sh\r\n" });
    chmodSync(join(folder, "a.sh"), 0o755);
    expect(await failureOf(call())).toMatch(/^ToolError: .*Windows line end/);
  });

  it("caps the output, and lets the command finish", async () => {
    const result = await script(
      "process.stdout.write('start' + 'x'.repeat(6e6) + 'end', () => console.error('finished'))",
    ).call();
    expect(result.replace(/xx*/g, "x")).toMatch(/^startx\n\[About .* not kept.]\nxend\nstderr:\nfinished$/);
    expect(result.length).toBeLessThan(5_000_000);
  });

  it("tells a failure from a command that did not start, and from one that was killed", async () => {
    expect(
      await failureOf(script("console.log('half'); console.error('denied'); process.exitCode = 3").call()),
    ).toMatch(/^ToolError: The command failed with exit code 3\..*\ndenied\nstdout:\nhalf$/);
    expect(await failureOf(declare("command: ./missing").call())).toMatch(/^ToolError: .*not installed/);
    expect(await failureOf(declare("command: ./a.sh", {}, { "a.sh": "" }).call())).toMatch(
      /^ToolError: .*not executable/,
    );
    expect(await failureOf(script("").call({}, AbortSignal.abort()))).toMatch(/^ToolError: .*did not start/);
    expect(await failureOf(script("process.kill(process.pid, 'SIGKILL')").call())).toMatch(
      /^Error: .*ended before/,
    );
  });

  /** A child that ignores SIGTERM and holds a connection, which shows when it has ended. */
  const lingering = (options: string) => `
    if (process.argv[3]) {
      process.on("SIGTERM", () => {});
      require("http").get(process.argv[2]).on("error", () => process.exit());
    } else require("child_process").spawn(process.execPath, [...process.argv.slice(1), "child"], ${options})`;

  it("ends the whole process tree when aborted", async () => {
    const abort = new AbortController();
    let isConnected = true;
    const { env } = await serve((response) => {
      response.on("close", () => (isConnected = false));
      abort.abort();
    });
    const { call } = script(lingering(`{detached: ${existsSync("/proc/self/stat")}}`), "${API}", env);
    expect(await failureOf(call({}, abort.signal))).toMatch(/^Error: The command was ended/);
    await expect.poll(() => isConnected).toBe(false);
  });

  it("does not wait for a background process that holds its output open", async () => {
    const { seen, env } = await serve(() => {});
    expect(await script(`${lingering('{stdio: "inherit"}')}.unref()`, "${API}", env).call()).toBe(
      "Done, with no output.",
    );
    await expect.poll(() => seen).toHaveLength(1);
  });
});

describe("the call and its requester", () => {
  const REQUEST = `http:
  method: POST
  url: \${API}/by/{requester.name}/{call.id}?who={requester.name}
  headers:
    Idempotency-Key: {call.id}
    X-Actor: {requester.id}
    X-Name: name="{requester.name}"
  body: {by: {requester.name}, key: "k-{call.id}", text: '\\{call.id} {{call.id}} {other.id}'}`;

  it.each([
    ["Ann Lee", "Ann%20Lee", "Ann Lee", "Ann Lee"],
    ["Zoë 李😀", "Zo%C3%AB%20%E6%9D%8E%F0%9F%98%80", "Zo%C3%AB %E6%9D%8E%F0%9F%98%80", "Zoë 李😀"],
    ["a\r\nX-Admin: 1", "a%20X-Admin%3A%201", "a X-Admin: 1", "a X-Admin: 1"],
    ['a"; role=1%', "a%22%3B%20role%3D1%25", "a%22%3B role%3D1%25", 'a"; role=1%'],
    ["../a?b#", ".._a%3Fb%23", "..%2Fa%3Fb%23", "../a?b#"],
    ["..", "_..", "..", ".."],
    ["\0\n", "_", "_", "_"],
    ["\ud800", "%EF%BF%BD", "%EF%BF%BD", "\uFFFD"],
  ])("sends the name %j in a request", async (name, inPath, inHeader, asText) => {
    const { seen, env } = await serve();
    await declare(REQUEST, env).call({}, undefined, name);
    const [{ url, headers, body }] = seen;
    expect(url).toBe(`/by/${inPath}/c0ffee-1?who=${encodeURIComponent(asText)}`);
    expect(headers).toMatchObject({
      "idempotency-key": "c0ffee-1",
      "x-actor": "web:ann",
      "x-name": `name="${inHeader}"`,
    });
    expect(JSON.parse(body)).toEqual({
      by: asText,
      key: "k-c0ffee-1",
      text: "{call.id} {{call.id}} {other.id}",
    });
  });

  it("keeps a name in its one argument, where it is no flag", async () => {
    const { call } = declare(
      `command: \${NODE} show.cjs {requester.name} --by={requester.name} {call.id}
env: {WHO: "{requester.id} {requester.name}"}`,
      {},
      { "show.cjs": "console.log(JSON.stringify([...process.argv.slice(2), process.env.WHO]))" },
    );
    expect(JSON.parse(await call({}, undefined, "--all\nZoë"))).toEqual([
      "_--all Zoë",
      "--by=--all Zoë",
      "c0ffee-1",
      "web:ann --all Zoë",
    ]);
  });

  it("takes none of them from the model", () => {
    const { tool } = declare("command: x {call.id}");
    expect(z.toJSONSchema(tool.schema).properties).toEqual({});
  });

  it.each([
    ['http: {url: "https://{requester.name}.example.com/"}', /url has a parameter in its host/],
    ['command: [sh, -c, "echo {requester.name}"]', /into a shell script.*under env instead/],
    ['command: ["{requester.id}"]', /has a parameter in its program/],
    ["command: x --{requester.name}", /complete a flag's name/],
    ["command: x\ncwd: a/{requester.id}", /cwd holds a parameter/],
    ["command: x {callId}", /Errand fills in \{call\.id\}/],
  ])("refuses %s", (entry, message) => {
    expect(refusalOf(() => declare(entry))).toMatch(message);
  });
});
