import { expect, test } from "vitest";
import { SetupError } from "../../../src/ports/errors.js";
import { sign } from "../../support/slack/dispatcher.js";
import { adapterFor, RecordingIntake, setUp } from "./harness.js";

test("Connected but deaf: a silent socket is replaced, and the adapter is unready meanwhile", async () => {
  const { slack, adapter, ana, heard } = await setUp({ pingTimeoutMs: 600 });
  slack.api.refusals.set("apps.connections.open", "invalid_auth");
  slack.events.goSilent();
  await slack.dm(ana, "anyone there?");
  await expect.poll(() => adapter.isReady()).toBe(false);
  slack.api.refusals.clear();
  expect((await heard(undefined)).text).toBe("anyone there?");
  await expect.poll(() => adapter.isReady()).toBe(true);
});

test("reconnection outlasts errors that the SDK gives up on", async () => {
  const { slack, adapter, logs } = await setUp();
  slack.api.refusals.set("apps.connections.open", "invalid_auth");
  slack.events.dropConnections();
  await expect.poll(() => logs.filter((line) => line.startsWith("Could not")).length).toBeGreaterThan(1);
  expect(adapter.isReady()).toBe(false);
  slack.api.refusals.clear();
  await expect.poll(() => adapter.isReady()).toBe(true);
  expect(slack.connections()).toBe(1);
  expect(logs.join()).not.toMatch(/xapp-|xoxb-/);
});

test("a refresh opens the new socket before the old one closes", async () => {
  const { slack, adapter, logs, ana, heard } = await setUp();
  slack.events.warnOfRefresh();
  await expect.poll(() => logs.join()).toContain("Reconnected");
  expect(slack.connections()).toBe(2);
  slack.events.dropConnections(1);
  expect((await heard(slack.dm(ana, "still here"))).text).toBe("still here");
  expect([adapter.isReady(), slack.calls("apps.connections.open")]).toEqual([true, 2]);
});

test("what is said while no bot is connected reaches the next one", async () => {
  const { slack, adapter, ana } = await setUp();
  await adapter.stop();
  await expect.poll(() => slack.connections()).toBe(0);
  await slack.dm(ana, "later");
  const intake = new RecordingIntake();
  await adapterFor(slack).adapter.start(intake);
  await expect.poll(() => intake.messages).toMatchObject([{ text: "later" }]);
});

test.each([
  [{ botToken: "xoxb-wrong" }, /SLACK_BOT_TOKEN \(invalid_auth\)/],
  [{ appToken: "xapp-wrong" }, /SLACK_APP_TOKEN \(invalid_auth\)/],
])("%j stops the start, naming the variable and not its value", async (options, message) => {
  const { slack } = await setUp();
  const { adapter, logs } = adapterFor(slack, options);
  const error = await adapter.start(new RecordingIntake()).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toMatch(message);
  expect([error.message, ...logs].join()).not.toContain("wrong");
  expect(adapter.isReady()).toBe(false);
});

test("a start with no way to get events, or no Slack, says what to set", async () => {
  const { slack } = await setUp();
  expect(() => adapterFor(slack, { appToken: undefined })).toThrow(/SLACK_APP_TOKEN.*SLACK_SIGNING_SECRET/);
  slack.api.refusals.set("auth.test", "<html>Bad gateway</html>");
  await expect(adapterFor(slack).adapter.start(new RecordingIntake())).rejects.toThrow(/SLACK_API_URL/);
});

test("the start names each scope of the manifest that the app cannot do without", async () => {
  const { slack, logs: logsWithAll } = await setUp();
  const scopes = [...slack.scopes];
  slack.scopes.clear();
  slack.api.refusals.set("usergroups.list", "missing_scope");
  const { adapter, logs } = adapterFor(slack);
  await adapter.start(new RecordingIntake());
  const optional = ["assistant:write", "commands", "mpim:read"];
  expect(logs[0]).toContain(JSON.stringify({ missing: scopes.filter((scope) => !optional.includes(scope)) }));
  expect(logsWithAll).toEqual([]);
});

test("HTTP takes only fresh, signed requests, and answers Slack's URL check", async () => {
  const { url } = await setUp({ mode: "http" });
  const body = JSON.stringify({ type: "url_verification", challenge: "abc" });
  const send = (headers: Record<string, string>) => fetch(url, { method: "POST", body, headers });
  expect(await (await send(sign(body))).json()).toEqual({ challenge: "abc" });
  expect((await send(sign("another body"))).status).toBe(401);
  expect((await send(sign(body, Math.floor(Date.now() / 1000) - 600))).status).toBe(401);
  expect((await send({})).status).toBe(401);
  expect((await fetch(url)).status).toBe(404);
});
