import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { type Environment, readEnvironment } from "../../config/environment.js";
import { createLog } from "../../config/log.js";
import { findSecrets } from "../../config/secrets.js";
import type { Variable } from "../../config/variables.js";
import { SetupError } from "../../ports/errors.js";
import { type Check, runCheck, withoutSecrets } from "../doctor/check.js";
import type { InitOptions, Interview, Platform, Provider, Question } from "./interview.js";

const MANIFEST = new URL("../../../slack-manifest.yaml", import.meta.url);
/** A local server may first have to load the model. */
const MODEL_LIMIT_MS = 120_000;
const LATER = "or Enter to add it later";

export interface Answers {
  /** An empty value is one that the user has yet to fill in. */
  variables: Partial<Record<Variable, string>>;
  contextTokens?: number;
}

interface Field extends Omit<Question, "faultOf"> {
  name: Variable;
  flag: string | undefined;
  /** Left out of `.env` if it gets no answer. */
  isOptional?: boolean;
}

const log = createLog({ level: "silent", secrets: [] });

/** Each value comes from its flag, else from the environment or an existing `.env`, else from a question. */
export class Questions {
  readonly #variables: Answers["variables"] = {};

  constructor(
    private readonly interview: Interview,
    private readonly options: InitOptions,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async ask(): Promise<Answers> {
    const platforms = platformsIn(this.options) ?? (await this.interview.platforms());
    const chosen = providerIn(this.options) ?? (await this.interview.provider());
    // The bot would obey a base URL that is already set, so the check must too.
    const provider = chosen === "openai" && this.env.OPENAI_BASE_URL ? "other" : chosen;
    if (platforms.includes("slack")) await this.#slack();
    if (platforms.includes("discord")) await this.#discord();
    if (provider !== "none") await this.#model(provider);
    return { variables: this.#variables, contextTokens: await this.#contextTokens(provider) };
  }

  async #slack(): Promise<void> {
    const { slackBotToken, slackAppToken } = this.options;
    const { SlackCheck } = await import("../../adapters/slack/check.js");
    this.#inherit("SLACK_API_URL");
    const slack = new SlackCheck(this.env.SLACK_API_URL, log);
    if (!slackBotToken && !this.env.SLACK_BOT_TOKEN) {
      this.interview.link("Create the Slack app with this link, then install it:", slackAppLink());
    }

    const message = `Bot token (xoxb-), from "OAuth & Permissions", ${LATER}`;
    await this.#settle(
      [{ name: "SLACK_BOT_TOKEN", flag: slackBotToken, message, isSecret: true }],
      ({ SLACK_BOT_TOKEN: token = "" }) =>
        () =>
          slack.botToken(token),
    );
    if (this.env.SLACK_SIGNING_SECRET && !slackAppToken && !this.env.SLACK_APP_TOKEN) {
      return this.#inherit("SLACK_SIGNING_SECRET");
    }
    const appMessage = `App-level token (xapp-) with connections:write, from "Basic Information", ${LATER}`;
    await this.#settle(
      [{ name: "SLACK_APP_TOKEN", flag: slackAppToken, message: appMessage, isSecret: true }],
      ({ SLACK_APP_TOKEN: token = "", SLACK_BOT_TOKEN: botToken }) =>
        () =>
          slack.appToken(token, botToken),
    );
  }

  async #discord(): Promise<void> {
    const { DiscordCheck, inviteLink } = await import("../../adapters/discord/check.js");
    const flag = this.options.discordToken;
    this.#inherit("DISCORD_API_URL");
    if (!flag && !this.env.DISCORD_TOKEN) {
      this.interview.link(
        "Create an application here. On its Bot page, switch on Message Content Intent and reset the token.",
        "https://discord.com/developers/applications",
      );
    }
    let invite: string | undefined;
    await this.#settle(
      [{ name: "DISCORD_TOKEN", flag, message: `Discord bot token, ${LATER}`, isSecret: true }],
      ({ DISCORD_TOKEN: token = "" }) => {
        const discord = new DiscordCheck(token, this.#read().environment.discord?.apiUrl);
        return async function* () {
          const application = await discord.application();
          invite = inviteLink(application);
          yield* discord.settings(application, { listensToApps: false, hasAllowList: false });
        };
      },
    );
    if (invite) this.interview.link("Add the bot to your server with this link:", invite);
    else {
      this.interview.tell(
        "Once the token is set, errand doctor gives the link that adds the bot to a server.",
      );
    }
  }

  async #model(provider: Provider): Promise<void> {
    const { baseUrl, model, apiKey } = this.options;
    const { createModel } = await import("../../model/index.js");
    const { checkToolCall } = await import("../doctor/model.js");
    const key = { name: "OPENAI_API_KEY", flag: apiKey, isSecret: true } as const;
    const fields: Field[] =
      provider === "openai"
        ? [{ ...key, message: `OpenAI API key, from platform.openai.com/api-keys, ${LATER}` }]
        : [
            {
              name: "OPENAI_BASE_URL",
              flag: baseUrl,
              message: "The server's address",
              suggestion: "http://localhost:11434/v1",
            },
            { name: "OPENAI_MODEL", flag: model, message: "The model's name on that server" },
            { ...key, message: "API key, or Enter if the server needs none", isOptional: true },
          ];
    this.#inherit("OPENAI_API");
    if (provider === "openai") this.#inherit("OPENAI_MODEL", model);
    const check = (): Check => {
      const { model: server } = this.#read().environment;
      if (!server) return () => [];
      this.interview.tell(`Trying ${server.model} with one small tool call…`);
      return (signal) =>
        checkToolCall(createModel({ ...server, idleTimeoutMs: MODEL_LIMIT_MS, log }), signal);
    };
    await this.#settle(fields, check, MODEL_LIMIT_MS);
  }

  async #contextTokens(provider: Provider): Promise<number | undefined> {
    const faultOf = (typed: string): string | undefined =>
      /^\d{4,9}$/.test(typed) && Number(typed) >= 2048
        ? undefined
        : "The context size must be a whole number of tokens, at least 2048, such as 8192.";
    const question = { message: "Its context size on that server, in tokens", suggestion: "8192", faultOf };
    const typed =
      this.options.contextTokens ?? (provider === "other" ? await this.interview.ask(question) : undefined);
    if (typed === undefined) return undefined;
    const fault = faultOf(typed);
    if (fault) throw new SetupError(fault);
    return Number(typed);
  }

  /** Fills the fields in and checks them together, until they pass or the user keeps them as they are. */
  async #settle(
    fields: Field[],
    checkOf: (variables: Answers["variables"]) => Check,
    limitMs?: number,
  ): Promise<void> {
    for (let isRetry = false; ; isRetry = true) {
      for (const field of fields) await this.#fill(field, isRetry);
      const faults = fields.flatMap(({ name }) => this.#read().faults.get(name) ?? []);
      const isWhole = fields.every(({ name }) => this.#variables[name] !== "");
      const mayCheck = faults.length === 0 && isWhole && this.options.check !== false;
      const secrets = findSecrets({ ...this.env, ...this.#variables });
      const found = mayCheck ? await runCheck(checkOf(this.#variables), limitMs) : [];
      for (const finding of found.map((each) => withoutSecrets(each, secrets))) {
        if (finding.status === "failure") faults.push(finding.message);
        else this.interview.show(finding);
      }
      if (faults.length === 0 || !(await this.interview.retries(faults.join("\n")))) return;
    }
  }

  async #fill({ name, flag, isOptional, ...question }: Field, isRetry: boolean): Promise<void> {
    const given = isRetry ? undefined : flag?.trim() || this.env[name];
    if (given && !flag) this.interview.tell(`${name} is already set, so that is used.`);
    const suggestion = this.#variables[name] || question.suggestion;
    const faultOf = (typed: string): string | undefined => this.#read({ [name]: typed }).faults.get(name);
    const answer = given ?? (await this.interview.ask({ ...question, suggestion, faultOf }));
    this.#variables[name] = answer ?? (isOptional ? undefined : "");
  }

  #inherit(name: Variable, flag?: string): void {
    this.#variables[name] = flag ?? this.env[name];
    const fault = this.#read().faults.get(name);
    if (fault) throw new SetupError(fault);
  }

  /** The answers so far, as `errand start` would read them. */
  #read(draft: Answers["variables"] = {}): { environment: Environment; faults: Map<Variable, string> } {
    const values = { ...this.#variables, ...draft };
    const faults = new Map<Variable, string>();
    const environment = readEnvironment(
      {
        get: (name) => values[name] || undefined,
        refuse(name, fault) {
          // Its partner may be the next question.
          const lacksPartner = / beside it\.| too\.$/.test(fault);
          if (!lacksPartner && !faults.has(name)) faults.set(name, `${name} ${fault}`);
        },
        isRefused: (name) => faults.has(name),
        problems: () => [...faults.values()],
      },
      values,
    );
    return { environment, faults };
  }
}

function platformsIn(options: InitOptions): Platform[] | undefined {
  const platforms: Platform[] = [];
  if (options.slack || options.slackBotToken || options.slackAppToken) platforms.push("slack");
  if (options.discord || options.discordToken) platforms.push("discord");
  return platforms.length > 0 ? platforms : undefined;
}

function providerIn({ openai, baseUrl, model, apiKey }: InitOptions): Provider | undefined {
  if (baseUrl) return "other";
  return openai || model || apiKey ? "openai" : undefined;
}

function slackAppLink(): string {
  const manifest = JSON.stringify(parse(readFileSync(MANIFEST, "utf8")));
  return `https://api.slack.com/apps?new_app=1&manifest_json=${encodeURIComponent(manifest)}`;
}
