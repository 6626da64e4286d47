import type { z } from "zod";
import type { Settings } from "../ports/settings.js";
import { DAY_MS, MINUTE_MS, meaningsOf, readTimeZone } from "../util/time.js";
import { domain } from "./domains.js";
import { duration, timeout } from "./durations.js";
import { byForm, flag, list, named, nonBlank, oneOf, scalar, section, text, wholeNumber } from "./fields.js";
import { channel, person, server } from "./ids.js";
import { checkModels, defaultModel, modelKey, money, namedModels } from "./models.js";
import { type ToolEntries, toolEntries, toolPattern } from "./tool-settings.js";
import { alertRate, webhooks } from "./webhooks.js";

/** With an empty or wrong `TZ`, the system names a zone that it cannot itself use. */
function systemTimeZone(): string {
  return readTimeZone(readTimeZone(undefined)) ?? "UTC";
}

const timeZone = byForm((typed) =>
  scalar(`a time zone such as ${meaningsOf(String(typed))?.join(" or ") ?? "Europe/Berlin"}`, readTimeZone),
);

/** A limit on a folder that does not exist would protect nothing, so what cannot be a folder is refused. */
const knowledgeFolder = scalar(
  "a folder's path inside knowledge/, such as hr/payroll, with no .. or *",
  (typed) => {
    if (/^([/\\]|~\/|[a-z]:)|\*/i.test(typed)) return undefined;
    const steps = typed
      .normalize("NFC")
      .split(/[/\\]/)
      .filter((step) => step !== "" && step !== ".");
    if (steps[0] === "knowledge") steps.shift();
    return steps.length === 0 || steps.includes("..") ? undefined : steps.join("/");
  },
);

const hostName = scalar("a host name such as errand.example.com, with no path or *", (typed) => {
  const url = URL.parse(/^https?:\/\//i.test(typed) ? typed : `http://${typed}`);
  return url && url.href === `${url.origin}/` && !typed.includes("*") ? url.hostname : undefined;
});

const alertKey = scalar(
  "a regular expression such as 'alertname=(\\S+)', with no slashes around it",
  (typed) => {
    try {
      return typed ? new RegExp(typed, "i") : undefined;
    } catch {
      return undefined;
    }
  },
);

const GREETING =
  "Hello! Ask me here, or mention me in a channel. I change nothing until the right person approves. `help` lists my commands.";

const greeting = section({
  text: text.default(GREETING),
  prompts: list(
    scalar("a request of at most 150 characters", (typed) =>
      typed && typed.length <= 150 ? typed : undefined,
    ),
  )
    .refine(({ length }) => length <= 4, "has more than the 4 prompts that Slack shows. Remove some.")
    .default(["What can you do?"]),
});

const listenRule = section({
  app: scalar("the app's name or id", (typed) => typed.replace(/^@/, "") || undefined),
  match: list(nonBlank("text to look for in the app's posts")).default([]),
  key: alertKey.optional(),
  resolved: list(nonBlank("text that the app's posts hold when an alert is over")).default([]),
  instructions: text.optional(),
  rateLimit: alertRate,
}).refine(({ key, resolved }) => key || resolved.length === 0, {
  path: ["resolved"],
  message: "needs a key beside it, to tell which alert is over.",
});

const channelSettings = section({
  instructions: text.optional(),
  model: modelKey.optional(),
  tools: list(toolPattern).optional(),
  replies: oneOf("thread", "inline").optional(),
  facts: oneOf("everyone", "admins", "off").optional(),
  privateAnswers: flag.optional(),
  listen: list(listenRule).optional(),
  expert: person.optional(),
});

export const settingsSchema: z.ZodType<Omit<Settings, keyof ToolEntries | "platforms"> & ToolEntries> =
  section({
    instructions: text.default(""),
    timeZone: timeZone.default(systemTimeZone),
    guard: flag.default(false),
    admins: list(person).default([]),
    greeting,
    access: section({
      allow: section({
        people: list(person).optional(),
        channels: list(channel).optional(),
        servers: list(server).optional(),
      }),
      block: section({
        people: list(person).default([]),
        channels: list(channel).default([]),
        servers: list(server).default([]),
      }),
      guestTools: flag.default(false),
    }),
    model: defaultModel,
    models: namedModels,
    limits: section({
      stepsPerTurn: wholeNumber().default(20),
      callsPerTurn: wholeNumber().default(50),
      turnTime: timeout.default(10 * MINUTE_MS),
      toolConcurrency: wholeNumber().default(32),
    }).transform(({ turnTime, ...rest }) => ({ ...rest, turnTimeMs: turnTime })),
    budgets: section({
      messagesPerMinute: wholeNumber().default(30),
      tokensPerDay: section({
        user: wholeNumber().default(2_000_000),
        channel: wholeNumber().default(10_000_000),
        total: wholeNumber().default(50_000_000),
      }),
      costPerDay: section({ user: money.optional(), channel: money.optional(), total: money.optional() }),
    }),
    retention: section({
      history: duration.default(30 * DAY_MS),
      facts: duration.default(365 * DAY_MS),
      audit: duration.default(400 * DAY_MS),
    }).transform(({ history, facts, audit }) => ({ historyMs: history, factsMs: facts, auditMs: audit })),
    http: section({
      api: flag.default(false),
      console: flag.default(false),
      hosts: list(hostName).default([]),
    }).transform((http) => ({ ...http, api: http.api || http.console })),
    web: section({ domains: list(domain).default([]), search: flag.default(false) }),
    knowledge: section({ folders: named(knowledgeFolder, section({ channels: list(channel) })) }),
    channels: named(channel, channelSettings),
    webhooks,
    tools: toolEntries,
  }).transform(({ tools, ...rest }, context) => {
    checkModels(rest, context);
    return { ...rest, ...tools };
  });
