import { CHAT_PLATFORMS } from "../../adapters/platforms.js";
import { type Environment, readEnvironment } from "../../config/environment.js";
import { SILENT_LOG as log } from "../../config/log.js";
import { findSecrets } from "../../config/secrets.js";
import type { Wizard } from "../../ports/chat-platform.js";
import { SetupError } from "../../ports/errors.js";
import { type Check, runCheck, withoutSecrets } from "../doctor/check.js";
import { flagFor } from "./flags.js";
import type { InitOptions, Interview, Provider, Question } from "./interview.js";

/** A local server may first have to load the model. */
const MODEL_LIMIT_MS = 120_000;
const LATER = "or Enter to add it later";

export interface Answers {
  /** An empty value is one that the user has yet to fill in. */
  variables: Partial<Record<string, string>>;
  contextTokens?: number;
}

interface Field extends Omit<Question, "faultOf"> {
  name: string;
  flag: string | undefined;
  /** Left out of `.env` if it gets no answer. */
  isOptional?: boolean;
}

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
    for (const { name, setUp } of CHAT_PLATFORMS) if (platforms.includes(name)) await setUp(this.#wizard());
    if (provider !== "none") await this.#model(provider);
    return { variables: this.#variables, contextTokens: await this.#contextTokens(provider) };
  }

  #wizard(): Wizard {
    const { interview, options, env } = this;
    return {
      log,
      tell: interview.tell,
      link: interview.link,
      valueOf: (name) => this.#variables[name] || flagged(options, name) || env[name],
      inherit: (name) => this.#inherit(name),
      askToken: (name, question, check) =>
        this.#settle(
          [{ name, flag: flagged(options, name), message: `${question}, ${LATER}`, isSecret: true }],
          () => check(this.#variables[name] ?? ""),
        ),
    };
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
    const check: Check = (signal) => {
      const { model: server } = this.#read().environment;
      if (!server) return [];
      this.interview.tell(`Trying ${server.model} with one small tool call…`);
      return checkToolCall(createModel({ ...server, idleTimeoutMs: MODEL_LIMIT_MS, log }), signal);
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
  async #settle(fields: Field[], check: Check, limitMs?: number): Promise<void> {
    for (let isRetry = false; ; isRetry = true) {
      for (const field of fields) await this.#fill(field, isRetry);
      const faults = fields.flatMap(({ name }) => this.#read().faults.get(name) ?? []);
      const isWhole = fields.every(({ name }) => this.#variables[name] !== "");
      const mayCheck = faults.length === 0 && isWhole && this.options.check !== false;
      const secrets = findSecrets({ ...this.env, ...this.#variables });
      const found = mayCheck ? await runCheck(check, limitMs) : [];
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

  #inherit(name: string, flag?: string): void {
    this.#variables[name] = flag ?? this.env[name];
    const fault = this.#read().faults.get(name);
    if (fault) throw new SetupError(fault);
  }

  /** The answers so far, as `errand start` would read them. */
  #read(draft: Answers["variables"] = {}): { environment: Environment; faults: Map<string, string> } {
    const values = { ...this.#variables, ...draft };
    const faults = new Map<string, string>();
    const environment = readEnvironment(
      {
        get: (name) => values[name] || undefined,
        refuse(name, fault) {
          if (!faults.has(name)) faults.set(name, `${name} ${fault}`);
        },
        // Its partner may be the next question.
        refuseAlone() {},
        isRefused: (name) => faults.has(name),
        problems: () => [...faults.values()],
      },
      values,
    );
    return { environment, faults };
  }
}

function providerIn({ openai, baseUrl, model, apiKey }: InitOptions): Provider | undefined {
  if (baseUrl) return "other";
  return openai || model || apiKey ? "openai" : undefined;
}

const flagged = (options: InitOptions, variable: string): string | undefined =>
  options[flagFor(variable).attributeName()]?.toString();

function platformsIn(options: InitOptions): string[] | undefined {
  const chosen = CHAT_PLATFORMS.filter(
    ({ name, tokens }) => options[name] || tokens.some((each) => flagged(options, each)),
  );
  return chosen.length > 0 ? chosen.map(({ name }) => name) : undefined;
}
