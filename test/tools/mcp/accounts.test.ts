import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { readBotFolder } from "../../../src/app/bot-folder.js";
import { checkSignIns, sealBackend } from "../../../src/app/sign-ins.js";
import { readConfig } from "../../../src/cli/doctor/config.js";
import { visitServers } from "../../../src/cli/doctor/mcp.js";
import { mcpLogin, mcpLogout } from "../../../src/cli/mcp.js";
import { SILENT_LOG as log } from "../../../src/config/log.js";
import { loadMcpConfig } from "../../../src/config/mcp.js";
import type { JsonObject } from "../../../src/ports/json.js";
import type { Backend } from "../../../src/ports/store.js";
import { type Answer, type Need, Suspended } from "../../../src/ports/suspension.js";
import { type McpOptions, openCredentials } from "../../../src/tools/mcp/index.js";
import type { SourceContext } from "../../../src/tools/source.js";
import { Keyring } from "../../../src/util/keyring.js";
import { accountRoutes } from "../../../src/web/http/account-routes.js";
import { skipAhead } from "../../support/desk.js";
import { consent, KEY, openBrowser, secretOf, startCrm } from "./crm.js";
import { botFolder, connect, listen } from "./support.js";

const NEW_KEY = "fedcba9876543210".repeat(4);
const ownerOf = (id: string) => ({ id, name: `<b>${id}</b>`, platform: "slack" });
const keyed = (folder: string, ...keys: [string, ...string[]]) =>
  openCredentials(folder, { keyring: new Keyring(keys) });
const notRun = (message: string) => ({ name: "ToolError", message: expect.stringContaining(message) });

async function replica(folder: string, options: Partial<McpOptions> = {}) {
  const posted: string[] = [];
  const post = async (conversationId: string) => void posted.push(conversationId);
  const mcp = connect(folder, { credentials: keyed(folder, KEY), post, ...options });
  await mcp.tried();
  const as = async (
    person: string,
    tool: string,
    more: { args?: JsonObject; answer?: Answer; thread?: string } = {},
  ) => {
    const place = { platform: "slack", workspace: "T1", channel: "C1", thread: more.thread };
    const context = {
      owner: ownerOf(person),
      place,
      answer: more.answer,
      signal: new AbortController().signal,
    };
    return mcp
      .tool(`crm__${tool}`)
      .execute(more.args ?? {}, { ...context, progress() {} } as unknown as SourceContext);
  };
  const need = (...call: Parameters<typeof as>) =>
    as(...call).then(
      (result) => expect.fail(`It ran: ${result}`),
      (error) =>
        error instanceof Suspended ? (error.need as Need & { kind: "sign_in" }) : Promise.reject(error),
    );
  const paste = ({ state }: Need, text?: string) => ({ answer: { action: "accept" as const, state, text } });
  async function signIn(person: string, tool = "sign_in", args?: JsonObject) {
    const link = await need(person, tool, { args });
    return as(person, tool, { args, ...paste(link, await consent(person, link.url)) });
  }
  return { ...mcp, as, need, paste, signIn, posted };
}

async function setUp(options: Partial<McpOptions> = {}, crmOptions = {}) {
  const crm = await startCrm(crmOptions);
  const folder = botFolder(crm.servers);
  return { crm, folder, mcp: await replica(folder, options) };
}

function operator() {
  const openBrowser = (url: string) => void consent("operator", url).then((back) => fetch(back));
  return { input: new PassThrough(), print() {}, openBrowser };
}

const filesIn = (folder: string) =>
  readdirSync(join(folder, "data"), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".json"))
    .map((name) => readFileSync(join(folder, "data", name), "utf8"))
    .join("\n");

describe("the list of tools", () => {
  it("comes from people, reaches other replicas, and holds no instructions of theirs", async () => {
    const { crm, folder, mcp } = await setUp();
    const other = await replica(folder);
    expect([mcp.names(), mcp.signInFor?.("crm__my_deals")]).toEqual([["crm__sign_in"], "crm__sign_in"]);
    expect(mcp.status()).toEqual([{ name: "crm", state: "ready", tools: 0, listedBy: "people" }]);

    await Promise.all(["ann", "ben", "cy"].map((person) => mcp.signIn(person)));
    expect([crm.clients.size, crm.scopes[0]]).toEqual([1, "read offline_access"]);
    await other.tried("crm__my_deals");
    expect(await other.as("ben", "my_deals")).toBe(secretOf("ben"));
    const restarted = await replica(folder);
    expect(restarted.names()).toEqual(["crm__add_note", "crm__my_deals", "crm__sign_in"]);
    expect(restarted.tools().every(({ perUser }) => perUser)).toBe(true);
    expect(JSON.stringify(mcp.guides?.(mcp.names()))).not.toMatch(/private-deal|shares/);
  });

  it("comes from an anonymous listing, which does not spare the sign-in", async () => {
    const { mcp } = await setUp({}, { listsToAnyone: true });
    expect(mcp.names()).toEqual(["crm__add_note", "crm__my_deals"]);
    expect(await mcp.signIn("ann", "my_deals")).toBe(secretOf("ann"));
  });

  it("comes from the operator's login, which no call uses", async () => {
    const { folder, mcp } = await setUp();
    writeFileSync(join(folder, ".env"), `ERRAND_SECRET_KEY=${KEY}`);
    await mcpLogin(folder, "crm", operator());
    await expect.poll(mcp.names).toContain("crm__my_deals");
    expect(JSON.stringify(mcp.guides?.(mcp.names()))).not.toContain("private-deal");
    expect(await mcp.signIn("ann", "my_deals")).toBe(secretOf("ann"));
  });
});

describe("a link", () => {
  it("takes no address but its person's own, once and in time", async () => {
    const { mcp } = await setUp();
    const problemOf = async (link: Need, text: string) =>
      (await mcp.need("ann", "sign_in", mcp.paste(link, text))).problem;
    const [anns, bens] = [await mcp.need("ann", "sign_in"), await mcp.need("ben", "sign_in")];
    const bensAddress = await consent("ben", bens.url);
    expect(await problemOf(anns, bensAddress)).toContain("someone else's");
    expect(await problemOf(anns, anns.url)).toContain("not the address");
    expect(await problemOf(anns, (await consent("ann", anns.url)).replace("code=", "code=x"))).toContain(
      "invalid_grant",
    );
    expect(await problemOf(anns, await consent("ann", anns.url))).toContain("has been used");

    const replaced = await mcp.need("ann", "sign_in");
    const late = await mcp.need("ann", "sign_in", mcp.paste(replaced));
    expect(await problemOf(late, await consent("ann", replaced.url))).toContain("replaced");
    await mcp.as("ben", "sign_in", mcp.paste(bens, bensAddress));
    skipAhead(11 * 60_000);
    expect(await problemOf(late, await consent("ann", late.url))).toContain("expired");
  });

  it("names its person, outlives a preview, and ends only in the browser that began", async () => {
    const { origin } = await listen((...exchange) => serve(...exchange));
    const { mcp } = await setUp({ publicUrl: origin });
    const app = accountRoutes(mcp.signIns ?? expect.fail(), log);
    const serve: ReturnType<typeof getRequestListener> = getRequestListener(app.fetch, {
      overrideGlobalObjects: false,
    });
    const link = await mcp.need("ann", "sign_in", { thread: "1" });
    const second = await mcp.need("ann", "sign_in", { thread: "2" });
    await mcp.need("ben", "sign_in", { thread: "3" });
    const [own, other] = [openBrowser(), openBrowser()];

    const preview = await other.visit(link.url);
    expect(preview.text).toMatch(/Sign in to crm.*&lt;b&gt;ann&lt;\/b&gt;.* on slack/s);
    expect(Object.fromEntries(preview.headers)).toMatchObject({
      "content-security-policy": expect.stringMatching(/default-src 'none'.*frame-ancestors 'none'/),
      "referrer-policy": "no-referrer",
      "cache-control": "no-store",
      "set-cookie": expect.stringMatching(/HttpOnly; SameSite=Lax/),
    });
    expect((await other.visit(link.url, { method: "POST" })).status).toBe(400);
    expect((await other.goOn(link.url, { "sec-fetch-site": "cross-site" })).status).toBe(400);

    const back = await consent("ann", (await own.goOn(link.url)).headers.get("location") ?? "");
    expect((await other.visit(link.url)).text).toContain("has been used");
    expect((await other.visit(back)).text).toContain("not begun in this browser");
    expect((await mcp.need("ann", "sign_in", { thread: "1", ...mcp.paste(link, back) })).problem).toContain(
      "this browser",
    );
    expect((await own.visit(back)).text).toMatch(/Signed in to crm.*&lt;b&gt;ann/s);
    expect(new Set(mcp.posted).size).toBe(2);
    for (const spent of [back, link.url, second.url, `${origin}/accounts/callback`])
      expect((await own.visit(spent)).status).toBe(400);
    expect(await mcp.as("ann", "sign_in", mcp.paste(link))).toContain("signed in");
  });

  it("is cleared away once nothing waits for it", async () => {
    const { folder, mcp } = await setUp();
    await mcp.need("ann", "sign_in");
    const credentials = keyed(folder, KEY);
    expect(await credentials.names()).toHaveLength(2);
    skipAhead(8 * 86_400_000);
    onTestFinished(await checkSignIns(credentials, { servers: [], tends: true, log }));
    await expect.poll(credentials.names).toEqual([expect.stringContaining("clients")]);
  });
});

describe("a person's sign-in", () => {
  it("is refreshed once among replicas, asked for anew when refused, and ended by disconnect", async () => {
    const { crm, folder, mcp } = await setUp();
    await mcp.signIn("ann");
    const other = await replica(folder);
    crm.expire();
    await Promise.all([mcp, other, mcp, other].map(({ as }) => as("ann", "my_deals")));
    expect(crm.tokens).toHaveLength(4);

    crm.revoke();
    crm.clients.clear();
    expect((await mcp.need("ann", "my_deals")).problem).toContain("no longer accepted");
    expect(await mcp.accounts?.list(ownerOf("ann"))).toEqual([{ server: "crm" }]);
    await mcp.signIn("ann");
    expect(await other.as("ann", "my_deals")).toBe(secretOf("ann"));
    expect(await mcp.accounts?.list({ ...ownerOf("ann"), platform: "discord" })).toEqual([{ server: "crm" }]);
    expect(await mcp.accounts?.disconnect(ownerOf("ann"), "crm")).toBe(true);
    await other.need("ann", "my_deals");
  });

  it("steps up with old and new scopes, and only once", async () => {
    const { crm, mcp } = await setUp();
    await Promise.all([mcp.signIn("ann"), mcp.signIn("ben")]);
    expect(await mcp.signIn("ann", "add_note", { note: "hi" })).toBe("Noted.");
    expect(crm.scopes.at(-1)).toBe("read offline_access write");
    crm.withheld = ["write"];
    await expect(mcp.signIn("ben", "add_note", { note: "no" })).rejects.toMatchObject(
      notRun("is not allowed this"),
    );
    expect(crm.notes).toEqual(["ann: hi"]);
  });

  it("holds a connection only under the cap, and never loses a running call to it", async () => {
    const { crm, folder, mcp } = await setUp({ poolLimits: { most: 2, idleMs: 60_000 } });
    const connected = () => [...crm.sessions.values()].map(({ person }) => person).sort();
    const held: (() => void)[] = [];
    await mcp.signIn("ann");
    crm.beforeRead = () => new Promise<void>((resolve) => held.push(resolve));
    const slow = [mcp.as("ann", "my_deals")];
    for (const person of ["ben", "cy", "di"]) await mcp.signIn(person);
    await expect.poll(connected).toEqual(["ann", "di"]);
    slow.push(mcp.as("di", "my_deals"));
    await expect.poll(() => held.length).toBe(2);
    await expect(mcp.as("ben", "my_deals")).rejects.toMatchObject(notRun("limit of 2 people"));
    for (const release of held) release();
    expect(await Promise.all(slow)).toEqual([secretOf("ann"), secretOf("di")]);
    expect([...(await keyed(folder, KEY).list()).keys()].join()).not.toContain("person");

    await (await replica(folder, { poolLimits: { most: 2, idleMs: 1 } })).as("ben", "sign_in");
    await expect.poll(connected).toEqual(["ann", "di"]);
    crm.beforeRead = () => {};
    crm.sessions.clear();
    expect(await mcp.as("ann", "my_deals")).toBe(secretOf("ann"));
  });
});

it("a shared sign-in is called shared, and its next login asks for a scope that it lacked", async () => {
  const crm = await startCrm();
  const folder = botFolder({ crm: { url: crm.url } });
  await mcpLogin(folder, "crm", operator());
  const mcp = await replica(folder);
  expect(mcp.guides?.(mcp.names())[0]?.text).toMatch(
    /^These tools act in one account that the whole team shares/,
  );
  const write = () => mcp.as("ann", "add_note", { args: { note: "hi" } });
  await expect(write()).rejects.toMatchObject(
    notRun("lacks the scope write, so an operator must run `errand mcp login crm`"),
  );

  writeFileSync(join(folder, ".env"), `ERRAND_SECRET_KEY=${KEY}`);
  crm.withheld = ["write"];
  await mcpLogin(folder, "crm", operator());
  await expect(write()).rejects.toMatchObject(notRun("asked for and not given"));
  crm.withheld = [];
  await mcpLogin(folder, "crm", operator());
  expect([await write(), crm.scopes.at(-1)]).toEqual(["Noted.", "read offline_access write"]);
});

describe("the key", () => {
  const examine = async (folder: string, env: NodeJS.ProcessEnv) => {
    const config = readConfig(folder, env);
    const { findings } = await visitServers({ ...config, folder, env, probe: "skip", announce() {} });
    return [...config.findings, ...findings].map(({ status, message }) => `${status}: ${message}`).join("\n");
  };

  it("seals what was stored without it, is rotated, and if wrong destroys nothing", async () => {
    const crm = await startCrm();
    const folder = botFolder({ ...crm.servers, team: { url: crm.url } });
    const servers = loadMcpConfig(folder, {});
    await mcpLogin(folder, "team", operator());
    await (await replica(folder)).signIn("ann");
    const isExposed = () => crm.tokens.some((token) => filesIn(folder).includes(token));
    expect(isExposed()).toBe(true);

    const before = filesIn(folder);
    await expect(checkSignIns(keyed(folder, NEW_KEY), { servers, tends: true, log })).rejects.toThrow(
      "The sign-ins to crm are encrypted with a key that is not in ERRAND_SECRET_KEY",
    );
    await expect(checkSignIns(openCredentials(folder), { servers, tends: true, log })).rejects.toThrow(
      "is not set",
    );
    expect(await examine(folder, { ERRAND_SECRET_KEY: NEW_KEY })).toContain("failure: The sign-ins to crm");
    expect(await examine(folder, { ERRAND_SECRET_KEY: `${NEW_KEY},${KEY}` })).toMatch(
      /paste the address.*warning: Not yet encrypted/s,
    );
    expect(filesIn(folder)).toBe(before);

    const info = vi.fn();
    onTestFinished(
      await checkSignIns(keyed(folder, NEW_KEY, KEY), { servers, tends: true, log: { ...log, info } }),
    );
    await expect.poll(() => info.mock.calls.length).toBe(1);
    expect(isExposed()).toBe(false);
    const rotated = await replica(folder, { credentials: keyed(folder, NEW_KEY) });
    expect([await rotated.as("ann", "my_deals"), await rotated.call("team__my_deals")]).toEqual([
      secretOf("ann"),
      secretOf("operator"),
    ]);
    expect(await examine(folder, { ERRAND_SECRET_KEY: NEW_KEY })).toContain("ok: Sign-ins are encrypted");

    await mcpLogout(folder, "crm", operator(), true);
    expect(await openCredentials(folder).names()).toEqual(["team"]);
  });

  const url = "http://127.0.0.1:1/mcp";
  it.each([
    [{ url, oauth: { perUser: true } }, {}, /needs ERRAND_SECRET_KEY.*openssl/],
    [{ url }, { ERRAND_SECRET_KEY: `${KEY},short` }, /at least 32 characters in each.*openssl/],
    [{ url }, { PUBLIC_URL: "http://errand.example.com" }, /must begin with https/],
    [{ url, perUser: true }, {}, /Write "oauth": \{"perUser": true\}/],
    [{ url, oauth: { per_user: true } }, {}, /Did you mean perUser/],
    [{ url, oauth: { perUser: true }, headers: { Authorization: "Bearer x" } }, {}, /one token for everyone/],
    [{ command: "x", oauth: { perUser: true } }, {}, /A local program has no sign-in/],
  ])("refuses %j with %j", async (crm, env, message) => {
    await expect(readBotFolder(botFolder({ crm }), env)).rejects.toThrow(message);
  });

  it("leaves a program's own backend working, though it is a class", async () => {
    class Own {
      #closed = 0;
      store = {};
      get name() {
        return `closed ${this.#closed} times`;
      }
      async close() {
        this.#closed++;
      }
    }
    const own = new Own();
    const sealed = sealBackend(own as unknown as Backend, new Keyring([KEY]));
    await sealed.close();
    expect([sealed.name, own.name]).toEqual(["closed 0 times", "closed 1 times"]);
  });

  it("is masked part by part", async () => {
    const { environment } = await readBotFolder(botFolder(), { ERRAND_SECRET_KEY: `${NEW_KEY}, ${KEY}` });
    expect(environment.secrets).toEqual(expect.arrayContaining([KEY, NEW_KEY]));
  });
});
