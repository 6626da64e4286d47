import { createHmac } from "node:crypto";
import { Hono } from "hono";
import { expect, onTestFinished, test, vi } from "vitest";
import { SILENT_LOG as log } from "../../../src/config/log.js";
import { parseSettings } from "../../../src/config/settings.js";
import { findWebhooks } from "../../../src/config/webhooks.js";
import type { Alert } from "../../../src/ports/alerts.js";
import { openSqlite } from "../../../src/store/sqlite/index.js";
import { answerErrors } from "../../../src/web/http/errors.js";
import { webhookRoutes } from "../../../src/web/webhooks/index.js";
import { folderWith } from "../../config/support.js";
import { bearer, documented, fromGitHub, SECRET, workflowRun } from "./support.js";

const ci = (more = "") => `webhooks:\n  ci:\n    secret: \${CI}\n    channel: C012AB3CD\n    ${more}`;

async function serve(yaml = ci(), secret = SECRET) {
  const backend = await openSqlite({ directory: folderWith({}), log });
  onTestFinished(() => backend.close());
  const env = { CI: secret, GITHUB_WEBHOOK_SECRET: secret, UPTIME_SECRET: secret };
  const { usable } = findWebhooks(parseSettings(yaml), env);
  const [name] = usable.keys();
  const alerts: Alert[] = [];
  const announce = vi.fn(async () => {});
  const raise = vi.fn(async (alert: Alert): Promise<"stored" | "full"> => {
    alerts.push(alert);
    return "stored";
  });
  const app = new Hono().onError(answerErrors(log));
  app.route("/", webhookRoutes({ current: () => usable, raise, announce }, backend.store, log));
  const request = async (body: string | object, headers: Record<string, string> = bearer, to = name) =>
    app.request(`/${to}`, {
      method: "POST",
      headers,
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
  const post = async (...args: Parameters<typeof request>) => (await request(...args)).status;
  return { alerts, raise, announce, request, post, usable };
}

function setClock(at: number): void {
  vi.useFakeTimers({ toFake: ["Date"], now: at });
  onTestFinished(() => void vi.useRealTimers());
}

test("takes each proof of the secret, and gives one answer to all else", async () => {
  const key = Buffer.from("a key of twenty-four bytes");
  const secret = `whsec_${key.toString("base64")}`;
  const { request, post, alerts, usable } = await serve(ci(), secret);
  const standard = (id: string, ageSeconds = 0, signed = "{}") => {
    const at = Math.floor(Date.now() / 1000) - ageSeconds;
    const signature = createHmac("sha256", key).update(`${id}.${at}.${signed}`).digest("base64");
    return { "webhook-id": id, "webhook-timestamp": `${at}`, "webhook-signature": `v1,old v1,${signature}` };
  };
  const own = { authorization: `Bearer ${secret}` };

  const refusals = await Promise.all([
    request("{}", {}),
    request("{}", bearer),
    request("{}", fromGitHub("{}")),
    request("{}", standard("a", 360)),
    request("{}", standard("a", -360)),
    request("{}", standard("a", 0, "[]")),
    request("{}", { ...standard("a"), "webhook-id": "b" }),
    request("{}", own, "other"),
  ]);
  expect(new Set(refusals.map(({ status }) => status))).toEqual(new Set([401]));
  expect(new Set(await Promise.all(refusals.map((each) => each.text()))).size).toBe(1);
  expect(alerts).toEqual([]);

  expect(await post("{}", standard("a", 200))).toBe(202);
  expect(await post("{}", standard("a"))).toBe(200);
  expect(await post("{}", standard("b"))).toBe(202);
  expect(await post("{}", own)).toBe(202);
  usable.clear();
  expect(await post("[]", own)).toBe(401);
});

test("the manual's GitHub example takes a failed run once, with its useful part, and the run that ends it", async () => {
  const { post, alerts } = await serve(documented("GitHub"));
  const failed = workflowRun("failure");
  const form = String(new URLSearchParams({ payload: workflowRun("success") }));
  for (const body of [workflowRun(null), workflowRun("failure", "draft")]) {
    expect(await post(body, fromGitHub(body))).toBe(200);
  }
  expect(await post(failed, fromGitHub(failed, "ping"))).toBe(200);
  expect(await post(failed, fromGitHub(failed))).toBe(202);
  expect(await post(failed, fromGitHub(failed, "workflow_run", "another id"))).toBe(200);
  expect(await post(form, fromGitHub(form))).toBe(202);

  expect(alerts).toMatchObject([
    { title: "acme/shop: CI on main (failure)", groupKey: "acme/shop CI main", isResolved: false },
    { title: "acme/shop: CI on main (success)", groupKey: "acme/shop CI main", isResolved: true },
  ]);
  const [{ text }] = alerts;
  expect(failed.length).toBeGreaterThan(15_000);
  expect(text.length).toBeLessThanOrEqual(4000);
  expect(text).toMatch(/workflow_run\n.*7312345678901234567.*actions\/runs\/1.*Stack discount codes/s);
  expect(text).not.toContain("api.github.com");
});

test("reads titles, keys and resolutions by the settings, or else by the payload", async () => {
  const uptime = await serve(documented("Title, key and resolution"));
  await uptime.post(
    '{"monitor": {"id": 7312345678901234567, "name": "Shop", "priority": 1}, "state": "down"}',
  );
  await uptime.post({ monitor: { id: 2, priority: 3 }, state: "down" });
  await uptime.post({ state: "up" });
  await uptime.post({ monitor: { id: 2 }, state: "up" });
  expect(uptime.alerts).toMatchObject([
    { title: "Shop is down", groupKey: "7312345678901234567", isResolved: false },
    { title: "(none) is up", groupKey: "2", isResolved: true },
  ]);

  const { post, alerts } = await serve(ci("match: [DISK, null-ish]"));
  const issue = { title: "Disk\nfull", html_url: "https://github.com/acme/shop/issues/1" };
  await post({ action: "closed", issue, repository: { full_name: "acme/shop" } });
  await post({ disk: "only in a key" });
  for (const body of ["null", '"disk"', '["disk"]']) await post(body);
  await post({
    log: `disk ${"line\n".repeat(9000)}the error`,
    rows: Array(9000).fill({ a: 1 }),
    last: "kept",
  });
  expect(alerts).toMatchObject([
    { title: "acme/shop: Disk full (closed)", groupKey: issue.html_url, isResolved: true },
    { title: "disk", groupKey: undefined },
    { title: "Webhook ci", text: '["disk"]' },
    { text: expect.stringMatching(/log: "disk .*the error".*rows\.0\.a: 1.*last: "kept"/s) },
  ]);
});

test("tells Alertmanager's groups apart where their alerts share no summary", async () => {
  const { post, alerts } = await serve();
  for (const labels of [{ service: "cart", zone: "b" }, {}]) {
    const groupLabels = { alertname: "Errors", ...labels };
    await post({ groupLabels, commonLabels: groupLabels, alerts: [{ labels: groupLabels }] });
  }
  expect(alerts.map(({ title }) => title)).toEqual(["Errors (service=cart, zone=b)", "Errors"]);
});

test("with no delivery id, the same body is a repeat only for a while, and not after a resolution", async () => {
  setClock(Date.UTC(2030, 0, 1, 0, 9, 59));
  const { post, alerts } = await serve();
  const [firing, resolved] = ["firing", "resolved"].map((status) => ({ groupKey: "a", status }));
  const statuses = [await post(firing)];
  vi.setSystemTime(Date.now() + 60_000);
  for (const body of [firing, resolved, resolved, firing, resolved, {}]) statuses.push(await post(body));
  vi.setSystemTime(Date.now() + 11 * 60_000);
  statuses.push(await post({}), await post({}, { ...bearer, "idempotency-key": "1" }));
  expect(statuses).toEqual([202, 200, 202, 200, 202, 202, 202, 202, 202]);
  expect(new Set(alerts.map(({ key }) => key)).size).toBe(7);
});

test("only stored alerts use the allowance, and a storm keeps no resolution out", async () => {
  const { post, request, raise, announce } = await serve(ci("rateLimit: 2/hour"));
  const alert = (groupKey: string, status = "firing") => ({ groupKey, status });
  for (const body of ["{}", "[]", "1"]) expect(await post(body, {})).toBe(401);
  raise.mockRejectedValueOnce(new Error("down")).mockResolvedValueOnce("full");
  expect([await post(alert("a")), await post(alert("a"))]).toEqual([503, 429]);
  const copies = await Promise.all([1, 2, 3, 4].map(() => post(alert("a"))));
  expect(copies.sort()).toEqual([200, 200, 200, 202]);
  expect(await post(alert("b"))).toBe(202);

  const refused = await request(alert("c"));
  expect([refused.status, await refused.text()]).toEqual([429, expect.stringContaining("ci.rateLimit")]);
  expect(Number(refused.headers.get("retry-after"))).toBeGreaterThan(3000);
  expect(await post(alert("d"))).toBe(429);
  expect(announce.mock.calls).toEqual([
    [expect.anything(), expect.stringContaining("2 alerts every 1 hour")],
  ]);
  expect(await post(alert("a"))).toBe(200);
  for (const key of ["c", "d", "e", "a", "b"]) expect(await post(alert(key, "resolved"))).toBe(202);
});

test("says what is wrong with a body", async () => {
  const { request } = await serve();
  expect(await (await request("a=1")).text()).toContain("not valid JSON");
  expect(await (await request("[".repeat(9000) + "]".repeat(9000))).text()).toContain("limit of 64 levels");
});

test.each([
  ["title: '{{ .Status }}'", "webhooks.ci.title is .* single braces"],
  ["title: Build #{number}", "title is misread"],
  ["key: the same", "webhooks.ci.key is .* a path"],
  ["resolved: status", "webhooks.ci.resolved is .*status: resolved"],
  ["match: {}", "webhooks.ci.match tests nothing"],
])("refuses the setting %s", (line, message) => {
  expect(() => parseSettings(ci(line))).toThrow(new RegExp(`errand.yaml:5: ${message}`));
});

test("refuses a secret that is written out, missing, weak or used for something else", () => {
  expect(() => parseSettings(ci().replace(/\$.*/, SECRET))).toThrow(/^(?!.*5f1c).*must name a variable/s);
  const faults = [{}, { CI: "whsec_hunter2hunter2" }, { CI: SECRET, ERRAND_API_TOKEN: SECRET }].map((env) =>
    findWebhooks(parseSettings(ci("key: {id}")), env),
  );
  expect(faults).toEqual(
    ["is not set", "has fewer than 16", "is the same as ERRAND_API_TOKEN"].map((fault) => ({
      usable: new Map(),
      problems: [expect.stringContaining(`webhooks.ci needs CI, which ${fault}`)],
    })),
  );
});
