import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { describe, expect } from "vitest";
import { startDiscord } from "../../support/discord/index.js";
import { RecordingIntake, test, testWith } from "./harness.js";

describe("starting", () => {
  test("a wrong token or address is a SetupError that names the variable", async ({
    office: { discord, create },
  }) => {
    const start = (options: object) => create(options).start(new RecordingIntake());
    const setupError = (text: string) => ({ name: "SetupError", message: expect.stringContaining(text) });
    await expect(start({ token: "wrong" })).rejects.toMatchObject(setupError("DISCORD_TOKEN"));
    expect(() => create({ token: "two\nlines" })).toThrow("DISCORD_TOKEN is not a token");
    await expect(start({ apiUrl: `${discord.env.DISCORD_API_URL}/v10` })).rejects.toMatchObject(
      setupError("DISCORD_API_URL"),
    );
    expect(discord.violations.splice(0)).toHaveLength(1);
  });

  test("an outage is not blamed on the set-up", async ({ office: { discord, create } }) => {
    discord.intercept = () => ({ type: "server_error" });
    await expect(create().start(new RecordingIntake())).rejects.toMatchObject({
      name: "Error",
      message: expect.stringContaining("Could not connect to Discord"),
    });
  });

  test.for(["dropped", "ignored"] as const)(
    "a stop ends a start whose connection is %s",
    async (fate, { office: { discord, create } }) => {
      discord.setNewConnections(fate);
      const adapter = create();
      const outcome = adapter.start(new RecordingIntake()).catch((error) => error);
      await expect.poll(() => discord.calls("CONNECT")).toBeGreaterThan(1);
      await adapter.stop();
      expect(await outcome).toBeInstanceOf(Error);
    },
  );
});

test("a close that is final is logged with its remedy", async ({ office: { discord, adapter, logs } }) => {
  discord.disconnect({ code: 4004 });
  await expect.poll(() => logs.find(({ level }) => level === "error")?.message).toContain("DISCORD_TOKEN");
  expect(adapter.isReady()).toBe(false);
});

// These wait on discord.js's own pauses between attempts, so they run side by side.
describe.concurrent("losing the connection", () => {
  test("a resumed session misses nothing", async ({
    office: { discord, adapter, ann, general, intake },
    expect,
  }) => {
    discord.disconnect();
    await discord.mention(ann, general, "meanwhile");
    await expect.poll(() => intake.texts).toEqual(["meanwhile"]);
    await expect.poll(() => adapter.isReady()).toBe(true);
    expect([discord.calls("IDENTIFY"), discord.calls("RESUME")]).toEqual([1, 1]);
  });

  test("a new session catches up", async ({ office: { discord, ann, intake }, expect }) => {
    await discord.dm(ann, "before");
    await expect.poll(() => intake.marks.size).toBe(1);
    discord.disconnect({ code: 4007, resumable: false });
    await discord.dm(ann, "missed");
    await expect.poll(() => intake.texts, { timeout: 25_000 }).toEqual(["before", "missed"]);
    expect(discord.calls("IDENTIFY")).toBe(2);
  });

  testWith({ heartbeatMs: 200 })(
    "Connected but deaf: it is unready until it has reconnected",
    async ({ office, expect }) => {
      const { discord, adapter, intake, ann } = office;
      await expect.poll(() => adapter.isReady()).toBe(true);
      const connections = discord.calls("CONNECT");
      discord.goSilent();
      await discord.dm(ann, "hello?");
      await expect.poll(() => adapter.isReady()).toBe(false);
      await expect.poll(() => intake.texts).toEqual(["hello?"]);
      await expect.poll(() => adapter.isReady()).toBe(true);
      expect(discord.calls("CONNECT")).toBeGreaterThan(connections);
    },
  );

  test("after a stop the process exits, though its gateway is silent or refuses it", async ({
    expect,
    onTestFinished,
  }) => {
    const [silent, refusing] = await Promise.all([startDiscord(), startDiscord()]);
    const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
    const jiti = path("../../../node_modules/jiti/lib/jiti-cli.mjs");
    const servers = JSON.stringify([silent.env, refusing.env]);
    const child = spawn(process.execPath, [jiti, path("./start-and-stop.ts"), servers], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    onTestFinished(async () => {
      child.kill();
      await Promise.all([silent.close(), refusing.close()]);
    });
    await once(child.stdout, "data");
    silent.goSilent();
    refusing.setNewConnections("dropped");
    refusing.disconnect();
    await expect.poll(() => refusing.calls("CONNECT")).toBeGreaterThan(1);
    child.stdin.end();
    expect(await once(child, "exit")).toEqual([0, null]);
  }, 60_000);
});
