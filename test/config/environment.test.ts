import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import { describe, expect, it } from "vitest";
import { loadEnvironment } from "../../src/config/environment.js";
import { VARIABLES } from "../../src/config/variables.js";
import { folderWith, refusalOf, SAVED_AS } from "./support.js";

const EXAMPLE = readFileSync(new URL("../../.env.example", import.meta.url), "utf8");
const NOTHING_SET = { platforms: {}, http: {}, secrets: [] };
const EMBEDDER = { OPENAI_EMBEDDING_MODEL: "e", OPENAI_EMBEDDING_BASE_URL: "http://127.0.0.1:5/v1" };
const SLACK = { SLACK_BOT_TOKEN: "xoxb-hidden", SLACK_APP_TOKEN: "xapp-hidden" };

const fromEnv = (env: NodeJS.ProcessEnv) => loadEnvironment(folderWith(), { ...env });
const fromFile = (text: string | Buffer, env = {}) => loadEnvironment(folderWith({ ".env": text }), env);

describe("the environment", () => {
  it("needs nothing", () => {
    expect(fromEnv({})).toEqual(NOTHING_SET);
  });

  it("reads every variable", () => {
    const environment = fromEnv({
      ...SLACK,
      SLACK_SIGNING_SECRET: "signing-secret",
      SLACK_API_URL: "http://127.0.0.1:1/api/",
      DISCORD_TOKEN: "discord.token",
      DISCORD_API_URL: "http://127.0.0.1:2/api/",
      OPENAI_API_KEY: "none",
      OPENAI_BASE_URL: "http://127.0.0.1:3/v1",
      OPENAI_MODEL: "llama3.1:8b",
      OPENAI_API: "Responses",
      REDIS_URL: "rediss://bot:p%40ss@127.0.0.1:4/2",
      PORT: "0",
      HOST: "::1",
      LOG_LEVEL: "DEBUG",
      CRM_API_KEY: "a-tool's-key",
    });
    expect(environment).toEqual({
      platforms: {
        slack: {
          botToken: "xoxb-hidden",
          appToken: "xapp-hidden",
          signingSecret: "signing-secret",
          apiUrl: "http://127.0.0.1:1/api/",
        },
        discord: { token: "discord.token", apiUrl: "http://127.0.0.1:2/api" },
      },
      model: { apiKey: "none", baseUrl: "http://127.0.0.1:3/v1", model: "llama3.1:8b", api: "responses" },
      redisUrl: "rediss://bot:p%40ss@127.0.0.1:4/2",
      http: { port: 0, host: "::1" },
      logLevel: "debug",
      secrets: [
        "xoxb-hidden",
        "xapp-hidden",
        "signing-secret",
        "discord.token",
        "p%40ss",
        "p@ss",
        "a-tool's-key",
      ],
    });
  });

  it.each([
    [{ OPENAI_API_KEY: "k" }, { model: "gpt-5.4-mini", api: "responses" }],
    [{ OPENAI_API_KEY: "k", OPENAI_BASE_URL: "https://eu.api.openai.com/v1" }, { api: "responses" }],
    [
      { OPENAI_BASE_URL: "http://localhost:11434/v1", OPENAI_MODEL: "m" },
      { model: "m", api: "chat" },
    ],
  ])("picks the model and API for %j", (env, model) => {
    expect(fromEnv(env).model).toMatchObject(model);
  });

  it("takes a server for embeddings, with or without a chat model", () => {
    const baseUrl = "http://127.0.0.1:3/v1";
    expect(fromEnv({ OPENAI_BASE_URL: baseUrl, OPENAI_EMBEDDING_MODEL: "e" })).toEqual({
      ...NOTHING_SET,
      embeddings: { baseUrl, model: "e" },
    });
    expect(fromEnv({ OPENAI_API_KEY: "k", OPENAI_EMBEDDING_MODEL: "e" })).toMatchObject({
      model: { model: "gpt-5.4-mini" },
      embeddings: { apiKey: "k", model: "e" },
    });
  });

  it("keeps each key to its own server when embeddings have another", () => {
    const separate = { baseUrl: "http://127.0.0.1:5/v1", model: "e", isSeparate: true };
    const chat = { OPENAI_API_KEY: "chat", OPENAI_BASE_URL: "http://127.0.0.1:3/v1", OPENAI_MODEL: "m" };
    expect(fromEnv(EMBEDDER)).toEqual({ ...NOTHING_SET, embeddings: separate });
    expect(fromEnv({ ...chat, ...EMBEDDER }).embeddings).toEqual(separate);
    expect(fromEnv({ ...chat, ...EMBEDDER, OPENAI_EMBEDDING_API_KEY: "embedding-key" })).toEqual({
      ...NOTHING_SET,
      model: { apiKey: "chat", baseUrl: "http://127.0.0.1:3/v1", model: "m", api: "chat" },
      embeddings: { ...separate, apiKey: "embedding-key" },
      secrets: ["embedding-key"],
    });
    const atOpenAi = { OPENAI_API_KEY: "chat", OPENAI_EMBEDDING_MODEL: "e", OPENAI_EMBEDDING_API_KEY: "own" };
    expect(fromEnv(atOpenAi).embeddings).toEqual({ apiKey: "own", model: "e", isSeparate: true });
  });

  it("strips the quotes and line ends that Docker keeps, for SDKs too", () => {
    const env = { DISCORD_TOKEN: '"example"\r', PORT: "'80'", OPENAI_BASE_URL: '""' };
    expect(loadEnvironment(folderWith(), env)).toMatchObject({
      platforms: { discord: { token: "example" } },
      http: { port: 80 },
    });
    expect(env).toStrictEqual({ DISCORD_TOKEN: "example", PORT: "80" });
  });

  it.each([
    [{ SLACK_BOT_TOKEN: "xapp-hidden", SLACK_APP_TOKEN: "xoxb-hidden" }, /^[^\n]*are swapped[^\n]*$/],
    [{ ...SLACK, SLACK_BOT_TOKEN: "xoxp-hidden" }, /SLACK_BOT_TOKEN is not a bot token.*OAuth & Permissions/],
    [{ ...SLACK, SLACK_APP_TOKEN: "hidden" }, /SLACK_APP_TOKEN is not an app-level token/],
    [{ ...SLACK, SLACK_SIGNING_SECRET: "xapp-hidden" }, /SLACK_SIGNING_SECRET holds a token/],
    [{ SLACK_BOT_TOKEN: "xoxb-hidden" }, /needs SLACK_APP_TOKEN.*SLACK_SIGNING_SECRET/],
    [{ SLACK_APP_TOKEN: "xapp-hidden" }, /needs SLACK_BOT_TOKEN/],
    [{ SLACK_SIGNING_SECRET: "hidden" }, /needs SLACK_BOT_TOKEN/],
    [{ DISCORD_TOKEN: "1234567890123456789" }, /DISCORD_TOKEN is not a Discord bot token/],
    [{ DISCORD_TOKEN: "Bot hidden" }, /Keep only the token/],
    [{ DISCORD_TOKEN: "hidden\u200B" }, /Copy it again/],
    [{ DISCORD_TOKEN: "“hidden”" }, /curly quotes/],
    [{ DISCORD_TOKEN: '"hidden' }, /quote with no partner/],
    [{ DISCORD_TOKEN: "<hidden>" }, /placeholder/],
    [{ DISCORD_TOKEN: `$\{hidden}` }, /not expanded/],
    [{ ERRAND_API_TOKEN: "$MY_LONG_AND_GUESSABLE_NAME" }, /not expanded/],
    [{ ERRAND_API_TOKEN: "$(openssl rand -hex 24)" }, /not expanded/],
    [{ DISCORD_API_URL: "https://hidden/api/v10" }, /ends in an API version/],
    [{ OPENAI_MODEL: "   # hidden" }, /In the environment, OPENAI_MODEL holds a comment/],
    [{ OPENAI_API_KEY: "hidden # mine" }, /OPENAI_API_KEY holds a comment/],
    [{ OPENAI_BASE_URL: "hidden:11434" }, /OPENAI_BASE_URL must be .*http:\/\//],
    [{ OPENAI_BASE_URL: "http://hidden/v1" }, /needs OPENAI_MODEL/],
    [{ OPENAI_BASE_URL: "http://hidden/v1/chat/completions", OPENAI_MODEL: "m" }, /names an endpoint/],
    [{ OPENAI_BASE_URL: "https://api.openai.com/v1" }, /Set OPENAI_API_KEY/],
    [{ OPENAI_EMBEDDING_MODEL: "hidden" }, /OPENAI_EMBEDDING_MODEL has no server/],
    [{ OPENAI_EMBEDDING_BASE_URL: "http://hidden/v1" }, /EMBEDDING_BASE_URL needs OPENAI_EMBEDDING_MODEL/],
    [{ OPENAI_EMBEDDING_API_KEY: "hidden" }, /EMBEDDING_API_KEY needs OPENAI_EMBEDDING_MODEL/],
    [{ ...EMBEDDER, OPENAI_BASE_URL: "http://hidden/v1" }, /OPENAI_BASE_URL needs OPENAI_MODEL/],
    [{ ...EMBEDDER, OPENAI_EMBEDDING_BASE_URL: "hidden:8081" }, /^[^\n]*EMBEDDING_BASE_URL must be [^\n]*$/],
    [{ ...EMBEDDER, OPENAI_EMBEDDING_BASE_URL: "http://hidden/v1/embeddings" }, /names an endpoint/],
    [
      { ...EMBEDDER, OPENAI_EMBEDDING_BASE_URL: "http://me:hidden@host/v1" },
      /key in OPENAI_EMBEDDING_API_KEY/,
    ],
    [
      { ...EMBEDDER, OPENAI_EMBEDDING_BASE_URL: "https://api.openai.com/v1", OPENAI_API_KEY: "hidden" },
      /Set OPENAI_EMBEDDING_API_KEY/,
    ],
    [
      {
        OPENAI_BASE_URL: "http://hidden/v1",
        OPENAI_MODEL: "m",
        OPENAI_EMBEDDING_MODEL: "e",
        OPENAI_EMBEDDING_API_KEY: "hidden",
      },
      /EMBEDDING_API_KEY needs OPENAI_EMBEDDING_BASE_URL/,
    ],
    [{ OPENAI_API: "hidden" }, /OPENAI_API must be one of responses, chat/],
    [{ REDIS_URL: "http://hidden" }, /REDIS_URL must be .*redis:\/\//],
    [{ REDIS_URL: "redis://:hidden#1@host" }, /# as %23/],
    [{ REDIS_URL: "redis://bot:12/hidden@host" }, /\/ as %2F/],
    [{ PORT: "65536" }, /PORT must be a number/],
    [{ HOST: "hidden:3000" }, /HOST must be an address/],
    [{ LOG_LEVEL: "hidden", PORT: "hidden" }, /^2 things.*PORT.*LOG_LEVEL/s],
  ])("refuses %j without showing a value", (env, expected) => {
    const message = refusalOf(() => fromEnv(env));
    expect(message).toMatch(expected);
    expect(message).not.toContain("hidden");
  });
});

describe(".env", () => {
  it("fills in what is unset or blank, for users' tools too", () => {
    const env = { PORT: "1", HOST: " ", MINE: "real" };
    fromFile("PORT=2\nHOST=localhost\nMINE=file\nexport OTHER='a # b'\nOPENAI_MODEL=   # optional", env);
    expect(env).toStrictEqual({ PORT: "1", HOST: "localhost", MINE: "real", OTHER: "a # b" });
  });

  it.each([EXAMPLE, 'REDIS_URL=""', "export REDIS_URL = # later"])(
    "keeps a value above a blank one: %#",
    (below) => {
      expect(fromFile(`REDIS_URL=redis://127.0.0.1:1\n${below}`).redisUrl).toBe("redis://127.0.0.1:1");
    },
  );

  it("does not send OpenAI a key whose server has another program's variable", () => {
    const text = "OPENAI_API_KEY=k\nOPENAI_MODEL=m\nOPENAI_API_BASE=http://127.0.0.1:1/v1\n";
    expect(refusalOf(() => fromFile(text))).toMatch(/OPENAI_API_BASE is not read.*Set OPENAI_BASE_URL/);
    expect(fromFile(`${text}OPENAI_BASE_URL=http://127.0.0.1:2`).model?.baseUrl).toBe("http://127.0.0.1:2");
  });

  it.each(SAVED_AS)("may be saved as %s", (_, save) => {
    expect(fromFile(save("DISCORD_TOKEN=token\nPORT = 80 # web\n"))).toMatchObject({
      platforms: { discord: { token: "token" } },
      http: { port: 80 },
    });
  });

  it.each([
    ["PORT=eighty", /PORT must be a number/],
    ["DISCORD_TOKEN hidden", /Write it as DISCORD_TOKEN=value/],
    ["set DISCORD_TOKEN=hidden", /Write it as DISCORD_TOKEN=value/],
    ["- DISCORD_TOKEN=hidden", /Write it as DISCORD_TOKEN=value/],
    ['"DISCORD_TOKEN": "hidden"', /Write it as DISCORD_TOKEN=value/],
    ["discord_token=hidden", /Write it as DISCORD_TOKEN=value/],
    ["REDIS_URL=redis://bot:12#hidden@host", /REDIS_URL is cut short at a #/],
  ])("has its faulty line named: %s", (line, expected) => {
    const folder = folderWith({ ".env": `# PORT=1\n${line}\n${EXAMPLE}` });
    const message = refusalOf(() => loadEnvironment(folder, {}));
    expect(message).toContain(`${join(folder, ".env")}:2: `);
    expect(message).toMatch(expected);
    expect(message).not.toContain("hidden");
  });
});

describe(".env.example", () => {
  it("lists every variable", () => {
    expect(Object.keys(parse(EXAMPLE)).sort()).toEqual([...VARIABLES].sort());
  });

  it("works unchanged, whether Errand reads it or Docker does", () => {
    const verbatim = [...EXAMPLE.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]);
    expect(fromFile(EXAMPLE)).toEqual(NOTHING_SET);
    expect(fromEnv(Object.fromEntries(verbatim))).toEqual(NOTHING_SET);
  });
});
