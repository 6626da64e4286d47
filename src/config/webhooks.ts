import { z } from "zod";
import { isObject } from "../ports/json.js";
import type { Settings, Webhook, WebhookSettings } from "../ports/settings.js";
import { MINUTE_MS } from "../util/time.js";
import { splitKeys } from "./accounts.js";
import { conditions } from "./conditions.js";
import { rate } from "./durations.js";
import { MAKE_API_TOKEN } from "./environment.js";
import { byForm, list, mustBe, named, nonBlank, refuse, scalar, section, text } from "./fields.js";
import { channelAddress } from "./ids.js";
import { unquote, VARIABLES } from "./variables.js";

const SHORTEST_SECRET = 16;
const PATH = /^[\w-]+(\.[\w-]+)*$/;
const PLACEHOLDER = /(?<![${])\{[\w-]+(\.[\w-]+)*\}/g;

/** For `listen` too. */
export const alertRate = rate.default({ count: 10, windowMs: 60 * MINUTE_MS });

const webhookName = scalar("a name of letters, digits, _ and -, which ends its address", (typed) =>
  /^[\w-]{1,64}$/.test(typed) ? typed : undefined,
);

/** Unlike other values, a wrong one is not quoted: it may be the secret itself. */
const secretVariable = z
  .unknown()
  .transform(
    (value, context) =>
      /^\$\{([a-z_]\w*)\}$/i.exec(String(value).trim())?.[1] ??
      refuse(context, `must name a variable, as in "$\{CI_SECRET}". Put the secret itself in .env.`),
  );

/** A lone path stands for its value. Other languages' placeholders would stay text, so they are refused. */
function readTemplate(typed: string): string | undefined {
  if (PATH.test(typed)) return `{${typed}}`;
  return /[{}]/.test(typed.replace(PLACEHOLDER, "")) ? undefined : typed || undefined;
}

const title = scalar(
  'a path into the JSON, or text with paths in single braces: "{alerts.0.labels.job} is down"',
  readTemplate,
);

// With no path in it, a key would put every alert in one thread.
const key = scalar(
  'a path into the JSON such as alerts.0.fingerprint, or several in single braces: "{service} {check}"',
  (typed) => (readTemplate(typed)?.includes("{") ? readTemplate(typed) : undefined),
);

const tests = conditions.refine(({ length }) => length > 0, "tests nothing. Give it a path and a value.");

const match = byForm<WebhookSettings["match"]>((value) =>
  isObject(value)
    ? tests.transform((when) => ({ texts: [], when }))
    : list(nonBlank("text to look for in the JSON's values")).transform((texts) => ({ texts, when: [] })),
);

const resolved = byForm((value) =>
  isObject(value)
    ? tests
    : z
        .unknown()
        .transform((_, context) =>
          refuse(context, mustBe("a path and its value: {status: resolved}", value)),
        ),
);

export const webhooks: z.ZodType<Map<string, WebhookSettings>> = named(
  webhookName,
  section({
    secret: secretVariable,
    channel: channelAddress,
    instructions: text.optional(),
    match: match.default({ texts: [], when: [] }),
    title: title.optional(),
    key: key.optional(),
    resolved: resolved.optional(),
    rateLimit: alertRate,
  }).transform(({ secret, ...rest }) => ({ ...rest, secretVariable: secret })),
);

export interface FoundWebhooks {
  /** Those with a sound secret, by name. */
  usable: Map<string, Webhook>;
  /** What is wrong with the others. That stops only a bot that would serve them. */
  problems: string[];
}

export function findWebhooks(settings: Settings, env: NodeJS.ProcessEnv): FoundWebhooks {
  const found: FoundWebhooks = { usable: new Map(), problems: [] };
  for (const [name, webhook] of settings.webhooks) {
    const secret = unquote(env[webhook.secretVariable]);
    const fault = faultOfSecret(secret, env);
    if (fault) {
      const need = `webhooks.${name} needs ${webhook.secretVariable}`;
      found.problems.push(`In errand.yaml, ${need}, which ${fault} in .env. ${MAKE_API_TOKEN}`);
    } else found.usable.set(name, { ...webhook, name, secret });
  }
  return found;
}

function faultOfSecret(secret: string, env: NodeJS.ProcessEnv): string | undefined {
  if (!secret) return "is not set. Set it";
  if (secret.replace(/^whsec_/, "").length < SHORTEST_SECRET) {
    return `has fewer than ${SHORTEST_SECRET} characters. Set a longer secret`;
  }
  if (/^<.*>$|^\$[({]/.test(secret)) return "holds a placeholder or a command. Write the secret out";
  // Whoever sends webhooks would also hold a key to something else.
  const twin = VARIABLES.find((name) => env[name] === secret || splitKeys(env[name]).includes(secret));
  return twin && `is the same as ${twin}. Give the webhook a secret of its own`;
}

export const secretsOf = ({ usable }: FoundWebhooks): string[] =>
  [...usable.values()].flatMap(({ secret }) => [secret, secret.replace(/^whsec_/, "")]);

/** A message for each webhook whose alerts could not be posted. */
export function strandedWebhooks({ usable }: FoundWebhooks, platforms: string[]): string[] {
  return [...usable.values()]
    .filter(({ channel }) => !platforms.includes(channel.platform))
    .map(
      ({ name, channel }) =>
        `In errand.yaml, webhooks.${name} posts to ${channel.channel} on ${channel.platform}, which is not switched on. Set that platform up, or name another channel.`,
    );
}
