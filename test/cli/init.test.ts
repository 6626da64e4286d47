import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { parse as parseEnv } from "dotenv";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parse as parseYaml } from "yaml";
// Loaded ahead, so that on a busy machine the SDKs do not use up a check's time.
import "../../src/adapters/discord/check.js";
import "../../src/adapters/slack/check.js";
import { readBotFolder } from "../../src/app/bot-folder.js";
import { type InitOptions, init } from "../../src/cli/init/index.js";
import { folderWith } from "../config/support.js";
import { startDiscord } from "../support/discord/index.js";
import { startOpenAI } from "../support/openai/index.js";
import { startSlack } from "../support/slack/index.js";

const ENTER = "\r";
const DOWN = "\x1b[B";
const NEW_KEY = { ERRAND_SECRET_KEY: expect.stringMatching(/^[\da-f]{64}$/) };

const read = (folder: string, name: string) => readFileSync(join(folder, name), "utf8");
const repositoryFile = (name: string) => readFileSync(new URL(`../../${name}`, import.meta.url), "utf8");

async function startServers() {
  const [slack, discord, model] = await Promise.all([startSlack(), startDiscord(), startOpenAI()]);
  onTestFinished(async () => void (await Promise.all([slack.close(), discord.close(), model.close()])));
  model.respond = ({ messages }) =>
    messages.length > 1
      ? "Shipped."
      : { calls: [{ name: "order_status", args: { order: messages[0]?.text.match(/\d+/)?.[0] } }] };
  const urls = { SLACK_API_URL: slack.env.SLACK_API_URL, DISCORD_API_URL: discord.env.DISCORD_API_URL };
  return { slack, discord, model, urls };
}

/** Standard input stays open, so a prompt that nobody answers would hang the test. */
function start(folder: string, options: InitOptions, env: NodeJS.ProcessEnv = {}, isTTY = false) {
  const input = Object.assign(new PassThrough(), { isTTY, setRawMode() {} });
  const output = Object.assign(new PassThrough(), { isTTY, columns: 200 });
  let written = "";
  let seen = 0;
  output.on("data", (chunk) => (written += chunk));
  const screen = () => stripVTControlCharacters(written);
  return {
    screen,
    done: init(folder, options, { input, output, env }).then(screen),
    async answer(question: string, keys: string) {
      await expect.poll(() => screen().slice(seen)).toContain(question);
      seen = screen().length;
      input.write(keys);
    },
  };
}

describe("with flags", () => {
  test("makes a folder that loads, with a write tool, when told nothing", async () => {
    const folder = join(folderWith(), "new", "bot");
    await start(folder, {}, { OPENAI_API_KEY: "sk-of-another-project" }).done;

    const { environment, tools } = await readBotFolder(folder, {});
    expect(tools).toMatchObject([{ name: "add_note", effect: "write" }]);
    expect([environment.model, environment.platforms.slack, environment.platforms.discord]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(statSync(join(folder, ".env")).mode & 0o777).toBe(0o600);
    expect(read(folder, ".gitignore")).toBe(".env\ndata/\n");
  });

  test("turns the guard on, and makes a key that it never shows or replaces", async () => {
    const folder = folderWith();
    const said = await start(folder, {}).done;
    const before = read(folder, ".env");
    expect((await readBotFolder(folder, {})).settings.guard).toBe(true);
    expect(parseEnv(before)).toMatchObject(NEW_KEY);
    expect(said).not.toContain(parseEnv(before).ERRAND_SECRET_KEY);
    await start(folder, {}).done;
    expect(read(folder, ".env")).toBe(before);
  });

  test("checks and saves tokens from flags and from the environment, and shows none", async () => {
    const { slack, discord, model } = await startServers();
    const folder = folderWith();
    const flags = { slack: true, discordToken: discord.env.DISCORD_TOKEN, contextTokens: "8192" };
    const options = { ...flags, baseUrl: model.url, model: "stand-in", apiKey: "key#with-a-hash" };
    const said = await start(folder, options, { ...slack.env, DISCORD_API_URL: discord.env.DISCORD_API_URL })
      .done;

    const saved = { ...slack.env, ...discord.env, ...model.env, OPENAI_API_KEY: "key#with-a-hash" };
    expect(parseEnv(read(folder, ".env"))).toEqual({ ...saved, ...NEW_KEY });
    expect((await readBotFolder(folder, {})).settings.model.contextTokens).toBe(8192);
    expect(said).toMatch(/Slack knows the bot token.*app-level token.*Discord knows.*called a tool/s);
    expect(said).not.toMatch(/-stand-in|discord\.token|with-a-hash/);
    const documented = /https:\S+APPLICATION_ID\S+/.exec(repositoryFile("docs/reference/discord.md"))?.[0];
    expect(said).toContain(documented?.replace("APPLICATION_ID", discord.botId));
    expect([slack.connections(), discord.connections()]).toEqual([0, 0]);
  });

  test("with no tokens yet, links to the manifest and says what to fill in", async () => {
    const { urls } = await startServers();
    const said = await start(folderWith(), { slack: true }, urls).done;
    const link = new URL(/https:\/\/api\.slack\.com\S+/.exec(said)?.[0] ?? "");
    expect(JSON.parse(link.searchParams.get("manifest_json") ?? "")).toEqual(
      parseYaml(repositoryFile("slack-manifest.yaml")),
    );
    expect(said).toContain("Fill in SLACK_BOT_TOKEN, SLACK_APP_TOKEN there.");
  });

  test.each<[InitOptions, RegExp]>([
    [{ slackBotToken: "xapp-stand-in" }, /SLACK_BOT_TOKEN is not a bot token/],
    [{ slackBotToken: "xoxb-revoked" }, /Slack refused SLACK_BOT_TOKEN \(invalid_auth\)/],
    [{ slackBotToken: "xoxb-stand-in", slackAppToken: "xapp-revoked" }, /Slack refused SLACK_APP_TOKEN/],
    [{ discordToken: "reset.since.then" }, /Discord does not accept/],
    [{ discordToken: "123456789012345678", check: false }, /not a Discord bot token/],
    [{ baseUrl: "localhost:11434", model: "llama", check: false }, /OPENAI_BASE_URL must be a http/],
    [{ contextTokens: "8k" }, /whole number of tokens/],
  ])("writes nothing for %j", async (options, expected) => {
    const { urls } = await startServers();
    const folder = folderWith();
    await expect(start(folder, options, urls).done).rejects.toThrow(expected);
    expect(readdirSync(folder)).toEqual([]);
  });

  test("--no-check asks no server", async () => {
    const { slack, urls } = await startServers();
    const folder = folderWith();
    await start(folder, { slackBotToken: "xoxb-1", slackAppToken: "xapp-1", check: false }, urls).done;
    expect((await readBotFolder(folder, {})).environment.platforms.slack).toMatchObject({
      botToken: "xoxb-1",
    });
    expect(slack.calls()).toBe(0);
  });

  test("overwrites nothing, and says what to add", async () => {
    const { discord } = await startServers();
    const files = {
      ".env": `DISCORD_API_URL=${discord.env.DISCORD_API_URL}\nDISCORD_TOKEN=old`,
      "errand.yml": "instructions: Mine.",
      "tools/_mine.ts": "",
    };
    const folder = folderWith({ ...files, ".gitignore": "/data\r\nnode_modules" });
    const options = { discordToken: discord.env.DISCORD_TOKEN, contextTokens: "4096" };
    const said = await start(folder, options).done;

    for (const [name, text] of Object.entries(files)) expect(read(folder, name)).toBe(text);
    expect(readdirSync(folder)).not.toContain("errand.yaml");
    expect(readdirSync(join(folder, "tools"))).toEqual(["_mine.ts"]);
    expect(read(folder, ".gitignore")).toBe("/data\r\nnode_modules\r\n.env\r\n");
    expect(said).toContain("Set these in it yourself: DISCORD_TOKEN.");
    expect(said).toContain("Set model.contextTokens to 4096");
  });

  test.each([
    ["UTF-8", (text: string) => Buffer.from(text)],
    ["UTF-16", (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
  ])("adds a token to a copy of .env.example in %s, and changes none of its lines", async (_name, encode) => {
    const { discord } = await startServers();
    const before = encode(`${repositoryFile(".env.example")}DISCORD_API_URL=${discord.env.DISCORD_API_URL}`);
    const folder = folderWith({ ".env": before });
    expect(await start(folder, { discordToken: discord.env.DISCORD_TOKEN }).done).toContain(
      "Added DISCORD_TOKEN",
    );
    expect(statSync(join(folder, ".env")).mode & 0o007).toBe(0);
    expect(readFileSync(join(folder, ".env")).subarray(0, before.length)).toEqual(before);
    expect((await readBotFolder(folder, {})).environment.platforms.discord?.token).toBe(
      discord.env.DISCORD_TOKEN,
    );
  });

  const NEW_SERVER = { baseUrl: "http://new.invalid/v1", model: "local" };
  test.each([
    ["OPENAI_BASE_URL=http://old.invalid/v1\nOPENAI_MODEL=local\n", { ...NEW_SERVER, apiKey: "sk-new" }],
    ["OPENAI_API_KEY=sk-old\n", NEW_SERVER],
    ["OPENAI_API_KEY=sk-old\nOPENAI_API_KEY=\n", { openai: true, apiKey: "sk-new" }],
  ])("mixes no new server or key into %j", async (before, options) => {
    const folder = folderWith({ ".env": before });
    expect(await start(folder, { ...options, check: false }).done).toContain("Set these in it yourself");
    expect(read(folder, ".env")).toBe(before);
  });

  test("names the next steps as they are typed in a clone", async () => {
    const cwd = vi.spyOn(process, "cwd").mockReturnValue(folderWith());
    onTestFinished(() => cwd.mockRestore());
    expect(await start(".", {}, { npm_lifecycle_event: "start" }).done).toContain("npm start -- doctor");
  });
});

describe("with prompts", () => {
  test("asks again for a token that is refused, and never shows one", async () => {
    const { discord, model, urls } = await startServers();
    const folder = folderWith();
    const { answer, done } = start(folder, {}, urls, true);
    await answer("Where will people talk to it?", `${DOWN} ${ENTER}`);
    await answer("Which model?", DOWN + ENTER);
    await answer("Discord bot token", `123456789012345678${ENTER}`);
    await answer("is not a Discord bot token", `reset.since.then${ENTER}`);
    await answer("Enter it again", ENTER);
    await answer("Discord bot token", ` ${discord.env.DISCORD_TOKEN} ${ENTER}`);
    await answer("The server's address", model.url + ENTER);
    await answer("The model's name", `stand-in${ENTER}`);
    await answer("API key", ENTER);
    await answer("context size", ENTER);

    expect(await done).not.toMatch(/since\.then|discord\.token/);
    expect(parseEnv(read(folder, ".env"))).toEqual({ ...discord.env, ...model.env, ...NEW_KEY });
    expect(read(folder, "errand.yaml")).toContain("contextTokens: 8192");
  });

  test("writes nothing after Ctrl-C", async () => {
    const folder = folderWith();
    const { answer, done } = start(folder, {}, {}, true);
    await answer("Where will people talk to it?", "\x03");
    await expect(done).rejects.toThrow("Cancelled. Nothing was written.");
    expect(readdirSync(folder)).toEqual([]);
  });
});
