import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { loadMcpConfig } from "../../src/config/mcp.js";
import { loadSettings, parseSettings } from "../../src/config/settings.js";
import { loadVariables } from "../../src/config/variables.js";
import { SetupError } from "../../src/ports/errors.js";
import { folderWith, refusalOf, SAVED_AS } from "./support.js";

const DAY = 86_400_000;

const EVERYTHING = `instructions: |
  Hilf dem Team in Köln.
  #general: is for small talk.
timeZone: europe/berlin
admins: [U012AB3CD, S012AB3CD, 1234567890123456789, terminal, web:Alice]
access:
  allow: {channels: ["#Support", C012AB3CD, DM], servers: T012AB3CD}
  block: {people: [W012AB3CD]}
  guestTools: yes
model:
  {contextTokens: 8_192, concurrency: 1, idleTimeout: 90s, reasoning: High, maxOutputTokens: 2000,
   prices: {input: 0.75, cachedInput: .075, output: 4.5}, fallback: spare}
models:
  spare: {name: qwen3, baseUrl: "http://localhost:8080/v1", api: chat, apiKey: "\${SPARE}", prices: {input: 1, output: 0}}
limits: {stepsPerTurn: 5, callsPerTurn: 6, turnTime: 1h30m, toolConcurrency: 7}
budgets:
  messagesPerMinute: 8
  costPerDay: {user: 2, total: 99.5}
  tokensPerDay:
    user: 1,000,000
    channel: 2e6
    total: "3000000"
retention: {history: 7 days, facts: 1y, audit: 2w}
web: {domains: [Docs.Example.com], search: on}
http: {console: on, hosts: [Errand.Example.com:8443, "https://b.example/"]}
knowledge:
  folders:
    hr: {channels: "#People-Ops"}
channels:
  "#Support": {instructions: Be brief., tools: ["billing__*"], replies: inline, facts: off}
  C012AB3CD: {tools: [], model: spare}
  alerts:
    expert: S012AB3CD
    listen:
      - app: Grafana
      - {app: A012AB3CD, match: 500, instructions: Find the cause., rateLimit: 1/min}
  1234567890123456789:
tools:
  "*": {enabled: no}
  billing__refund:
    effect: write
    timeout: 15m
    idempotent: true
    secrets: card
    rateLimit: 3/min
    rateLimitPerUser: 5/10s
    rateLimitPerChannel: 100 per hour
`;

describe("settings", () => {
  it("has a default for every key", () => {
    expect(loadSettings(folderWith())).toStrictEqual({
      platforms: expect.any(Map),
      guard: false,
      greeting: { text: expect.stringContaining("Hello"), prompts: ["What can you do?"] },
      webhooks: new Map(),
      instructions: "",
      timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
      admins: [],
      access: { allow: {}, block: { people: [], channels: [], servers: [] }, guestTools: false },
      model: {
        contextTokens: 128_000,
        concurrency: 64,
        idleTimeoutMs: 120_000,
        reasoning: "low",
        fallback: [],
      },
      models: new Map(),
      limits: { stepsPerTurn: 20, callsPerTurn: 50, turnTimeMs: 600_000, toolConcurrency: 32 },
      budgets: {
        messagesPerMinute: 30,
        tokensPerDay: { user: 2_000_000, channel: 10_000_000, total: 50_000_000 },
        costPerDay: {},
      },
      retention: { historyMs: 30 * DAY, factsMs: 365 * DAY, auditMs: 400 * DAY },
      http: { api: false, console: false, hosts: [] },
      web: { domains: [], search: false },
      knowledge: { folders: new Map() },
      channels: new Map(),
      tools: new Map(),
      declared: new Map(),
    });
  });

  it("reads every key, and leaves out what a channel or tool does not set", () => {
    expect(parseSettings(EVERYTHING)).toStrictEqual({
      platforms: expect.any(Map),
      guard: false,
      greeting: { text: expect.stringContaining("Hello"), prompts: ["What can you do?"] },
      webhooks: new Map(),
      instructions: "Hilf dem Team in Köln.\n#general: is for small talk.",
      timeZone: "Europe/Berlin",
      admins: ["U012AB3CD", "S012AB3CD", "1234567890123456789", "terminal", "web:alice"],
      access: {
        allow: { channels: ["support", "C012AB3CD", "dm"], servers: ["T012AB3CD"] },
        block: { people: ["W012AB3CD"], channels: [], servers: [] },
        guestTools: true,
      },
      model: {
        contextTokens: 8192,
        concurrency: 1,
        idleTimeoutMs: 90_000,
        reasoning: "high",
        maxOutputTokens: 2000,
        prices: { input: 0.75, cachedInput: 0.075, output: 4.5 },
        fallback: ["spare"],
      },
      models: new Map([
        [
          "spare",
          {
            name: "qwen3",
            baseUrl: "http://localhost:8080/v1",
            api: "chat",
            keyVariable: "SPARE",
            contextTokens: 128_000,
            concurrency: 64,
            idleTimeoutMs: 120_000,
            reasoning: "low",
            prices: { input: 1, cachedInput: 1, output: 0 },
            fallback: [],
          },
        ],
      ]),
      limits: { stepsPerTurn: 5, callsPerTurn: 6, turnTimeMs: 5_400_000, toolConcurrency: 7 },
      budgets: {
        messagesPerMinute: 8,
        tokensPerDay: { user: 1e6, channel: 2e6, total: 3e6 },
        costPerDay: { user: 2, total: 99.5 },
      },
      retention: { historyMs: 7 * DAY, factsMs: 365 * DAY, auditMs: 14 * DAY },
      http: { api: true, console: true, hosts: ["errand.example.com", "b.example"] },
      web: { domains: ["docs.example.com"], search: true },
      knowledge: { folders: new Map([["hr", { channels: ["people-ops"] }]]) },
      channels: new Map<string, object>([
        ["support", { instructions: "Be brief.", tools: ["billing__*"], replies: "inline", facts: "off" }],
        ["C012AB3CD", { tools: [], model: "spare" }],
        [
          "alerts",
          {
            expert: "S012AB3CD",
            listen: [
              { app: "Grafana", match: [], resolved: [], rateLimit: { count: 10, windowMs: 3_600_000 } },
              {
                app: "A012AB3CD",
                match: ["500"],
                resolved: [],
                instructions: "Find the cause.",
                rateLimit: { count: 1, windowMs: 60_000 },
              },
            ],
          },
        ],
        ["1234567890123456789", {}],
      ]),
      declared: new Map(),
      tools: new Map<string, object>([
        ["*", { enabled: false }],
        [
          "billing__refund",
          {
            effect: "write",
            timeoutMs: 900_000,
            idempotent: true,
            secrets: ["card"],
            rateLimit: { count: 3, windowMs: 60_000 },
            rateLimitPerUser: { count: 5, windowMs: 10_000 },
            rateLimitPerChannel: { count: 100, windowMs: 3_600_000 },
          },
        ],
      ]),
    });
  });

  it.each([
    "# nothing yet\n",
    "---\n",
    "model:\nchannels:\ntools:\nadmins:\naccess:\n  allow:\n    people:\n",
    "channels:\n  # support: {tools: []}\n#later\n",
    "instructions:\n#later\n",
  ])("takes empty sections as absent: %j", (text) => {
    expect(parseSettings(text)).toStrictEqual(parseSettings(""));
  });

  it("falls back to UTC where the system has no usable time zone", () => {
    vi.stubEnv("TZ", "");
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(parseSettings("").timeZone).toBe("UTC");
  });

  it("keeps every digit of a Discord id", () => {
    const ids = fc.bigInt({ min: 10n ** 16n, max: 2n ** 64n - 1n }).map(String);
    const property = fc.property(ids, (id) => {
      const settings = parseSettings(`admins: [${id}]\nchannels:\n  ${id}: {facts: off}`);
      expect([settings.admins, [...settings.channels.keys()]]).toEqual([[id], [id]]);
    });
    fc.assert(property, { seed: 1 });
  });

  it.each([
    ["https://Example.com/", "example.com"],
    ["*.example.com", "example.com"],
    ["*.example.com/*", "example.com"],
    [".example.com.", "example.com"],
    ["bücher.example", "xn--bcher-kva.example"],
  ])("reads the domain %s as %s", (typed, host) => {
    expect(parseSettings(`web: {domains: "${typed}"}`).web.domains).toEqual([host]);
  });

  it.each(["hr/pay/", "./hr//pay", "hr\\pay", "knowledge/hr/pay"])(
    "reads the folder %s as hr/pay",
    (typed) => {
      const { folders } = parseSettings(`knowledge: {folders: {'${typed}': {channels: []}}}`).knowledge;
      expect([...folders]).toEqual([["hr/pay", { channels: [] }]]);
    },
  );

  it("shares settings through anchors", () => {
    const { tools } = parseSettings("tools:\n  a: &slow {timeout: 1h}\n  b: {<<: *slow, enabled: true}");
    expect(tools.get("b")).toEqual({ timeoutMs: 3_600_000, enabled: true });
  });
});

describe("the file", () => {
  it.each(SAVED_AS)("may be saved as %s", (_, save) => {
    expect(loadSettings(folderWith({ "errand.yaml": save(EVERYTHING) }))).toEqual(parseSettings(EVERYTHING));
  });

  it("may be laid out with no-break spaces", () => {
    expect(parseSettings("model:\n\u00A0\u00A0concurrency:\u00A03").model.concurrency).toBe(3);
  });

  it("may be errand.yml, which errors then name", () => {
    const folder = folderWith({ "errand.yml": "\nadmin: []" });
    expect(refusalOf(() => loadSettings(folder))).toBe(
      `${join(folder, "errand.yml")}:2: admin is not a known key. Did you mean admins?`,
    );
  });

  it("is never passed over for the case of its name, or for a broken link", () => {
    const [capital, linked] = [folderWith({ "Errand.yaml": "admins: terminal" }), folderWith()];
    if (existsSync(join(capital, "errand.yaml"))) expect(loadSettings(capital).admins).toEqual(["terminal"]);
    else expect(refusalOf(() => loadSettings(capital))).toContain("Rename it to errand.yaml.");
    symlinkSync(join(linked, "gone.yaml"), join(linked, "errand.yaml"));
    expect(refusalOf(() => loadSettings(linked))).toContain("errand.yaml is a link to nothing");
  });

  it.each([
    [{ "errand.yaml": "", "errand.yml": "" }, /both errand.yaml and errand.yml/],
    [{ "errand.yaml/file": "" }, /errand.yaml is a folder/],
    [
      { "errand.yaml": Buffer.from("\ninstructions: Köln", "latin1") },
      /errand.yaml:2: .*Save the file as UTF-8/,
    ],
  ])("is refused when it cannot be read: %#", (files, message) => {
    expect(refusalOf(() => loadSettings(folderWith(files)))).toMatch(message);
  });
});

describe("a wrong setting", () => {
  it.each([
    ["model:\n  context_tokens: 4096", /:2: model.context_tokens is not .* Did you mean contextTokens\?/],
    ["model:\nconcurrency: 3", /:2: concurrency is not a known key. Check its indentation/],
    ["model: {concurrency:3}", /a colon and a space/],
    ["model: gpt-5", /:1: model is "gpt-5", but must be a section with the keys contextTokens/],
    ["model: {contextTokens: 2047}", /model.contextTokens is "2047", .* at least 2048/],
    ["model: {contextTokens: 128k}", /whole number in digits/],
    ["model: {contextTokens: 128,000}", /numbers without commas/],
    ["budgets: {tokensPerDay: {user: 2,000,000}}", /numbers without commas/],
    ["budgets: {tokensPerDay: {user: 20.000}}", /user is "20.000"/],
    ["limits: {stepsPerTurn: 0}", /at least 1/],
    ["timeZone: Mars/Olympus", /timeZone is "Mars\/Olympus", .* Europe\/Berlin/],
    ["instructions: [a]", /instructions is a list, but must be text/],
    ["admins:\n  - U012AB3CD\n  - alice", /:3: admins is "alice", .*Copy member ID/],
    ["admins: [@alice]", /:1: .*Copy member ID/],
    ['admins: ["@alice"]', /Copy member ID/],
    ["admins: [SUPPORT]", /Copy group ID/],
    ["admins: U012AB3CD, U045EF6GH", /must be the id of a user/],
    ["admins: [1.23457e+18]", /must be the id of a user/],
    ["access: {guestTools: maybe}", /true or false/],
    ["access: {allow: {servers: [acme]}}", /access.allow.servers is "acme"/],
    ["access: {block: {channels: 'a, b'}}", /one channel's name or id/],
    ["access: {block: {channels: 'https://a.slack.com/archives/C012AB3CD'}}", /one channel's name or id/],
    ["access: {block: {channels: '@bob'}}", /one channel's name or id/],
    ["access:\n  allow:\n    people: #ops", /:3: people .*# starts a comment/],
    ["admins: #ops", /:1: admins .*# starts a comment/],
    ["channels: [support]", /channels is a list/],
    ["channels:\n  Support:\n  '#support':", /:3: channels.#support is a second entry for support/],
    ["channels: {a: {replies: top}}", /must be thread or inline/],
    ["channels: {a: {expert: alice}}", /channels.a.expert is "alice", .*Copy member ID/],
    ["channels: {a: {listen: {match: x}}}", /channels.a.listen.app is empty, but must be the app's name/],
    ["channels: {a: {listen: Grafana}}", /must be a section with the keys app, match/],
    ["channels: {a: {listen: {app: b, match: ''}}}", /listen.match is "", but must be text/],
    ["channels:\n  a:\n    listen:\n      app: b\n      match: #sev1", /:5: match is misread/],
    ["web: {domains: [https://example.com/docs]}", /only a whole site can be listed. Write example.com/],
    ["web: {domains: ['example.com:8443']}", /only a whole site/],
    ["web: {domains: ['https://me:pw@example.com']}", /^[^p]*holds an @/],
    ["web: {domains: ['*']}", /one host name/],
    ["web: {domains: 'a.com, b.com'}", /one host name/],
    ["knowledge: {folders: {../hr: {channels: a}}}", /inside knowledge\/.* no \.\./],
    ["knowledge: {folders: {/srv/hr: {channels: a}}}", /inside knowledge\//],
    ["knowledge: {folders: {hr/*: {channels: a}}}", /inside knowledge\//],
    ["knowledge: {folders: {hr: }}", /knowledge.folders.hr.channels is empty/],
    ["knowledge: {folders: {hr: {channels: a}, hr/: {channels: b}}}", /a second entry for hr/],
    ["tools: {billing.refund: {}}", /tools.billing.refund is .* letters, digits/],
    ["tools: {a: {timeout: 30}}", /a duration with its unit/],
    ["tools: {a: {timeout: 25d}}", /at most 24 days/],
    ["tools: {a: {timeout: 0s}}", /above 0/],
    ["retention: {history: 1M}", /a duration/],
    ["retention: {history: 1h30}", /a duration/],
    ["retention: {history: -1d}", /a duration/],
    ["tools: {a: {rateLimit: 3}}", /a rate such as 3\/min/],
    ["tools: {a: {rateLimit: 0/min}}", /at least 1 call/],
    ["tools: {a: {rateLimit: 1/500ms}}", /whole seconds/],
    ["model:\n\tconcurrency: 3", /:2: .*spaces instead of tabs/],
    ["admins: [“U012AB3CD”]", /^errand.yaml:1: admins .*curly quotes/],
    ["tools:\n  *__delete: {enabled: false}", /:2: .*starts with \* in "quotes"/],
    ["channels: {a: {tools: [*_read]}}", /starts with \* in "quotes"/],
    ["instructions: Note: be brief", /holds a colon in "quotes"/],
    ["```yaml\nadmins: []\n```", /:1: .*Markdown code fence/],
    ["admins: []\nadmins: []", /:2: .*Merge this entry/],
    ["admins: []\n---\nmodel:", /:2: A second document/],
    ["instructions: Send people to #support if unsure.", /cuts the text short/],
    ["channels:\n  #support: {tools: []}", /:2: channels.#support is read as a comment/],
    ["access:\n  allow:\n    channels: #support", /:3: channels .*# starts a comment/],
    ["access:\n  allow:\n    channels:\n      - #support", /:4: .*# starts a comment/],
    ["access:\n  allow:\n    channels: [#support]", /:3: .*# starts a comment/],
  ])("is refused with its cause: %j", (text, message) => {
    expect(refusalOf(() => parseSettings(text))).toMatch(message);
  });

  it("is reported with all the others, in the file's order", () => {
    const message = refusalOf(() =>
      parseSettings("tools: {a: {effect: x, enable: no}}\nmodle:\nadmins: [bob]"),
    );
    expect(message.match(/errand.yaml:\d: \S+/g)).toEqual([
      "errand.yaml:1: tools.a.enable",
      "errand.yaml:1: tools.a.effect",
      "errand.yaml:2: modle",
      "errand.yaml:3: admins",
    ]);
  });

  it("never causes any other kind of error", () => {
    const edit = fc.tuple(
      fc.nat(EVERYTHING.length),
      fc.nat(12),
      fc.constantFrom(..."\n\t :-#*&[]{},\"'!|?", "<<: "),
    );
    const property = fc.property(edit, ([at, removed, inserted]) => {
      try {
        parseSettings(EVERYTHING.slice(0, at) + inserted + EVERYTHING.slice(at + removed));
      } catch (error) {
        expect(error).toBeInstanceOf(SetupError);
        expect(String(error)).toMatch(/errand.yaml:\d+: /);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

it.each<[string, string, (folder: string) => unknown]>([
  [".env", ".env", (folder) => loadVariables(folder, {})],
  ["errand.yaml", "errand.yml", loadSettings],
  ["mcp.json", "mcp.json", (folder) => loadMcpConfig(folder, {})],
])("says to rename %s.txt, unless %s is there", (name, real, load) => {
  const misnamed = { [`${name}.txt`]: "" };
  expect(refusalOf(() => load(folderWith(misnamed)))).toContain(`Rename it to ${name}.`);
  expect(() => load(folderWith({ ...misnamed, [real]: "" }))).not.toThrow();
});
