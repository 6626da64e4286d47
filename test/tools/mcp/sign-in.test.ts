import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, it, onTestFinished } from "vitest";
import { openBackend } from "../../../src/app/open-backend.js";
import { mcpLogin, mcpLogout } from "../../../src/cli/mcp.js";
import { createLog } from "../../../src/config/log.js";
import { openCredentials } from "../../../src/tools/mcp/index.js";
import { exclusively } from "../../../src/tools/mcp/lock.js";
import { redisServerPath, startRedis } from "../../support/redis.js";
import { REGISTERED, startAuthority } from "./authority.js";
import { botFolder, connect, listen, scriptedServer, sendJson } from "./support.js";

/** The "browser" follows redirects between loopback servers, unless a test does otherwise. */
function terminal(browse = (url: string): Promise<unknown> => fetch(url)) {
  const printed: string[] = [];
  const print = (line: string) => void printed.push(line);
  return { input: new PassThrough(), printed, print, openBrowser: (url: string) => void browse(url) };
}

async function signedIn() {
  const authority = await startAuthority();
  const folder = botFolder({ crm: { url: authority.url } });
  await mcpLogin(folder, "crm", terminal());
  const mcp = connect(folder);
  await mcp.tried();
  return { authority, folder, mcp };
}

const notRun = (message: string) => ({ name: "ToolError", message: expect.stringContaining(message) });

it("signs in and out under a running bot, in a file for its owner alone", async () => {
  const authority = await startAuthority();
  const folder = botFolder({ crm: { url: authority.url } });
  const mcp = connect(folder);
  await mcp.tried();
  expect(mcp.status()[0]?.problem).toContain("errand mcp login crm");

  const screen = terminal();
  await mcpLogin(folder, "crm", screen);
  expect(screen.printed.join("\n")).toMatch(/\/authorize\?.*code_challenge=.*Signed in to crm/s);
  expect(authority.scopes).toEqual(["crm"]);
  expect(readdirSync(join(folder, "data/mcp"))).toEqual(["crm.json"]);
  expect(statSync(join(folder, "data/mcp/crm.json")).mode & 0o777).toBe(0o600);
  await expect.poll(mcp.names).toEqual(["crm__act"]);
  expect(await mcp.call("crm__act")).toBe("done");

  await mcpLogout(folder, "crm", screen);
  await expect(mcp.call("crm__act")).rejects.toMatchObject(notRun("errand mcp login crm"));
  await mcpLogout(folder, "crm", screen);
  expect(screen.printed.slice(-2)).toEqual(["Signed out of crm.", "There is no sign-in for crm."]);
});

it("takes a pasted address and a registered client, and ignores another sign-in's state", async () => {
  const authority = await startAuthority({ registers: false });
  const spare = await listen(() => {});
  spare.close();
  const oauth = { ...REGISTERED, scopes: ["read"], callbackPort: new URL(spare.origin).port };
  const folder = botFolder({ crm: { url: authority.url, oauth } });
  let strayStatus = 0;
  const screen = terminal(async (url) => {
    const back = (await fetch(url, { redirect: "manual" })).headers.get("location");
    const stray = `${spare.origin}/callback?code=other&state=other`;
    strayStatus = (await fetch(stray)).status;
    screen.input.write(`${stray}\n  "${back}"\r\n`);
  });
  await mcpLogin(folder, "crm", screen);
  expect([strayStatus, authority.scopes]).toEqual([400, ["read"]]);
  expect(screen.printed[1]).toContain("not from this sign-in");
  expect(JSON.stringify(await openCredentials(folder).get("crm"))).not.toContain(REGISTERED.clientSecret);

  authority.expire();
  const mcp = connect(folder);
  await mcp.tried();
  expect([await mcp.call("crm__act"), authority.refreshes]).toEqual(["done", 1]);
});

it.each(redisServerPath ? ["files", "Redis"] : ["files"])(
  "refreshes once for replicas that share %s",
  async (kind) => {
    const authority = await startAuthority();
    const folder = botFolder({ crm: { url: authority.url } });
    let credentials = openCredentials(folder);
    if (kind === "Redis") {
      const redis = await startRedis();
      onTestFinished(() => redis.close());
      writeFileSync(join(folder, ".env"), `REDIS_URL=${redis.url}`);
      const log = createLog({ level: "silent", secrets: [] });
      const backend = await openBackend({ folder, redisUrl: redis.url, user: "bot", log });
      onTestFinished(() => backend.close());
      credentials = openCredentials(folder, { redisUrl: redis.url }, backend.store);
    }
    await mcpLogin(folder, "crm", terminal());
    expect(existsSync(join(folder, "data"))).toBe(kind === "files");
    const replicas = [1, 2, 3].map(() => connect(folder, { credentials }));
    await Promise.all(replicas.map((mcp) => mcp.tried()));

    for (const round of [1, 2]) {
      authority.expire();
      await Promise.all([...replicas, ...replicas].map((mcp) => mcp.call("crm__act")));
      expect([authority.refreshes, authority.mcp.calls.length]).toEqual([round, round * 6]);
    }
  },
);

it("keeps a sign-in through an outage, and asks for a new one when it is revoked", async () => {
  const { authority, mcp } = await signedIn();
  authority.expire();
  authority.isDown = true;
  await expect(mcp.call("crm__act")).rejects.toMatchObject(notRun("could not be refreshed"));
  await expect.poll(() => mcp.status()[0]?.state).toBe("failed");
  authority.isDown = false;
  await expect.poll(() => mcp.call("crm__act")).toBe("done");

  authority.revoke();
  await expect(mcp.call("crm__act")).rejects.toMatchObject(notRun("errand mcp login crm"));
  expect(authority.mcp.calls).toHaveLength(1);
});

it("sends no token to another URL under the same name", async () => {
  const { folder } = await signedIn();
  const sent = new Set<unknown>();
  const other = await listen((request, response) => {
    sent.add(request.headers.authorization);
    sendJson(response, 401, {});
  });
  await connect(botFolder({ crm: { url: other.origin } }), { credentials: openCredentials(folder) }).tried();
  expect([...sent]).toEqual([undefined]);
});

it("clears the lock of a process that died", async () => {
  const shelf = openCredentials(botFolder());
  const [claim = ""] = await exclusively(shelf, "crm", async () => [...(await shelf.list()).keys()]);
  await shelf.put(claim.replace(/-\d{13}-/, "-1-"), true);
  expect(await exclusively(shelf, "crm", async () => (await shelf.list()).size)).toBe(1);
});

it("says why a sign-in is not possible", async () => {
  const [closed, denying, plain] = await Promise.all([
    startAuthority({ registers: false }),
    startAuthority(),
    listen(scriptedServer().handle),
  ]);
  plain.close();
  denying.denies = true;
  const folder = botFolder({
    closed: { url: closed.url },
    denying: { url: denying.url },
    gone: { url: plain.origin },
    keyed: { url: closed.url, headers: { authorization: "Bearer x" } },
    local: { command: "x" },
  });
  for (const [name, fix] of Object.entries({
    closed: "Create an OAuth app",
    denying: "refused (access_denied)",
    gone: "cannot be reached",
    keyed: "Remove that",
    local: '"env"',
    typo: "Use one of: closed, denying",
  })) {
    const refusal = { name: "SetupError", message: expect.stringContaining(fix) };
    await expect(mcpLogin(folder, name, terminal())).rejects.toMatchObject(refusal);
  }
});
