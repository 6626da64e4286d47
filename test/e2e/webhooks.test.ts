import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { CHAT_PLATFORMS } from "../../src/adapters/platforms.js";
import { readBotFolder } from "../../src/app/bot-folder.js";
import { readConfig } from "../../src/cli/doctor/config.js";
import { checkPlatform } from "../../src/cli/doctor/platforms.js";
import { checkWebhooks } from "../../src/cli/doctor/webhooks.js";
import { allText, call, calls, PLATFORMS, stage, toolResults, until } from "../support/scene.js";
import { bearer, documented, SECRET } from "../web/webhooks/support.js";

const EXAMPLE = fileURLToPath(new URL("../../examples/on-call", import.meta.url));
const files = Object.fromEntries(
  readdirSync(EXAMPLE, { recursive: true, withFileTypes: true })
    .map((entry) => ({ entry, path: relative(EXAMPLE, join(entry.parentPath, entry.name)) }))
    .filter(({ entry, path }) => entry.isFile() && !/^(data|\.env)/.test(path))
    .map(({ path }) => [path, readFileSync(join(EXAMPLE, path), "utf8")]),
);
const env = { ALERTMANAGER_SECRET: SECRET, PORT: "0", HOST: "127.0.0.1" };
const service = { service: "checkout" };
const rollback = call("rollback", { ...service, version: "v41" });

async function onCall(platform: (typeof PLATFORMS)[number]) {
  const yaml = ({ ops }: { ops: string }) => files["errand.yaml"].replace("C012AB3CD", ops);
  const scene = await stage({ platform, files, yaml, env });
  const url = () => String(scene.logs.findLast(({ msg }) => msg === "listening")?.url);
  return {
    ...scene,
    url,
    send: async (name: string) => {
      const options = { method: "POST", headers: bearer, body: files[`alerts/${name}.json`] };
      return (await fetch(`${url()}webhooks/alertmanager`, options)).status;
    },
    live: () => readFileSync(join(scene.folder, "cluster/checkout/live.txt"), "utf8"),
  };
}

describe.each(PLATFORMS)("on %s", (platform) => {
  test("the on-call example's card is withdrawn when its alert resolves, and runs once two sign", async () => {
    const { chat, ops, alice, bob, script, see, card, send, live, restart } = await onCall(platform);
    script(
      calls(
        ["search_knowledge", { query: "HighErrorRate" }],
        ["service_status", service],
        ["deploy_history", service],
      ),
      (asked) => {
        expect(allText(asked)).toContain("18% of checkout");
        expect(JSON.stringify(asked)).toContain("If it calls for a rollback");
        expect(toolResults(asked).join()).toMatch(/Two engineers must sign.*18\.4%.*Stack discount codes/s);
        return rollback;
      },
      rollback,
      "Checkout is back on v41.",
    );
    expect(await send("firing")).toBe(202);
    const thread = chat.threadUnder(await see({ channel: ops }, /HighErrorRate: 18% of checkout/));
    await card(thread, "Approve", "Roll checkout back to v41");

    await restart();
    expect([await send("firing"), await send("resolved")]).toEqual([200, 202]);
    expect((await see(thread, "Withdrawn")).buttons).toEqual([]);
    expect(live()).toContain("v42");

    expect(await send("firing")).toBe(202);
    await chat.click(alice, await card(thread), "Approve");
    const signedOnce = await card(thread, "Approve", "1 of 2");
    expect(live()).toContain("v42");
    await chat.click(bob, signedOnce, "Approve");
    await see(thread, "Checkout is back on v41.");
    expect(live()).toContain("v41");
    expect(chat.messages({ channel: ops })).toHaveLength(1);
  });

  test("a channel is told that a webhook is at its limit, and doctor that one cannot be posted in", async () => {
    const yaml = ({ ops }) =>
      `webhooks: {ci: {secret: "\${ALERTMANAGER_SECRET}", channel: "${ops}", rateLimit: 1/hour}}`;
    const { chat, ops, script, see, logs, folder } = await stage({ platform, yaml, env });
    script("Looked.");
    const url = `${logs.find(({ msg }) => msg === "listening")?.url}webhooks/ci`;
    for (const body of ["1", "2"]) await fetch(url, { method: "POST", headers: bearer, body });
    await see({ channel: ops }, "turning its alerts away");

    chat.deleteChannel(ops);
    const variables = { ...chat.env, ...env };
    const examination = { ...readConfig(folder, variables), env: variables, limitMs: 20_000 };
    const findings = await checkPlatform(
      CHAT_PLATFORMS.find(({ name }) => name === platform),
      examination,
    );
    expect(findings.map(({ message }) => message).join()).toContain(`The webhook channel ${ops}`);
  });

  test("repeats that come during the first look add no request, and only a new title is posted", async () => {
    const { chat, ops, ai, script, see, card, url } = await onCall(platform);
    const fire = (title: string, pods: number) =>
      fetch(`${url()}webhooks/alertmanager`, {
        method: "POST",
        headers: bearer,
        body: JSON.stringify({ groupKey: "a", title, pods }),
      });
    let finishLook = () => {};
    const looked = new Promise<void>((resolve) => {
      finishLook = resolve;
    });
    script(() => looked.then(() => rollback));
    for (const pods of [1, 2, 3]) await fire("Errors", pods);
    await fire("Outage", 4);
    const thread = chat.threadUnder(await see({ channel: ops }, "Errors"));
    await see(thread, "Outage");
    finishLook();
    await card(thread);
    await chat.say(chat.addPerson("Dee"), thread, "status", { mention: true });
    await until(() => expect(chat.messages(thread)).toHaveLength(3));
    expect(chat.messages(thread).filter(({ text }) => text.includes("Errors"))).toEqual([]);
    expect(ai.requests).toHaveLength(1);
  });

  test("an app's posts with one key share a thread, and a resolved one withdraws the card", async () => {
    const yaml =
      `${files["errand.yaml"].replace(/^webhooks:.*?\n\n/ms, "")}${documented("Another app's posts")}`
        .replace("alerts:", "ops:")
        .replace('"grafana__*"', "rollback, deploy_history");
    const { chat, ops, script, see, card } = await stage({ platform, files, yaml });
    script(rollback, "The disk is nearly full.");
    const thread = await chat.appPost("Grafana", ops, "Firing alertname=Errors at 18%");
    expect((await card(thread)).text).toContain("Grafana");
    const second = await chat.appPost("Grafana", ops, "Firing alertname=Errors at 25%");
    await see(thread, "25%");
    await see(await chat.appPost("Grafana", ops, "Firing alertname=Disk"), "nearly full");
    await chat.appPost("Grafana", ops, "Resolved alertname=Errors");
    await see(thread, "Withdrawn");
    await until(() => expect(chat.messages(thread).flatMap(({ buttons }) => buttons)).toEqual([]));
    expect(chat.messages(second)).toEqual([]);
  });
});

test("the listener refuses large bodies unread, and a webhook's secret opens nothing else", async () => {
  const { url, restart, folder, chat, ops } = await onCall("slack");
  const yaml = `${files["errand.yaml"].replace("C012AB3CD", ops)}http: {console: true}`;
  await restart({ yaml, env: { ...env, ERRAND_API_TOKEN: "t".repeat(24) } });
  const status = async (path: string, init: object) => (await fetch(url() + path, init)).status;
  const megabyte = new Uint8Array(1024 * 1024 + 1);
  const unfinished = new ReadableStream({ start: (stream) => stream.enqueue(megabyte) });
  for (const body of [megabyte, unfinished]) {
    expect(await status("webhooks/alertmanager", { method: "POST", body, duplex: "half" })).toBe(413);
  }
  const headers = { ...bearer, "x-forwarded-for": "203.0.113.9" };
  const ping = { method: "POST", headers: { ...headers, "x-github-event": "ping" }, body: "{}" };
  expect(await status("webhooks/alertmanager", ping)).toBe(200);
  expect(await status("metrics", { headers })).toBe(401);
  expect(await status("", { headers })).toBe(403);
  expect(await status("api/operator/audit", { headers: bearer })).toBe(401);

  const elsewhere = `webhooks: {ci: {secret: "\${HOOK}", channel: 123456789012345678}}`;
  await expect(restart({ yaml: elsewhere })).rejects.toThrow("needs HOOK, which is not set");
  const variables = { ...chat.env, HOOK: SECRET, PUBLIC_URL: "https://errand.example.com" };
  await expect(restart({ yaml: elsewhere, env: variables })).rejects.toThrow(
    "discord, which is not switched on",
  );
  expect((await readBotFolder(folder, variables)).environment.secrets).toContain(SECRET);
  const examination = { ...readConfig(folder, variables), folder, env: variables };
  expect(await checkWebhooks(examination)).toEqual([
    { status: "failure", message: expect.stringContaining("discord, which is not switched on") },
    { status: "info", message: expect.stringContaining("POST https://errand.example.com/webhooks/ci ") },
  ]);
});
