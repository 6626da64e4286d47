import type { Readable, Writable } from "node:stream";
import * as clack from "@clack/prompts";
import { CHAT_PLATFORMS } from "../../adapters/platforms.js";
import { Typesetter } from "../../adapters/terminal/text.js";
import { SetupError } from "../../ports/errors.js";
import type { Finding } from "../../ports/findings.js";

export interface InitOptions {
  yes?: boolean;
  /** False skips every request to a platform or a model. */
  check?: boolean;
  openai?: boolean;
  baseUrl?: string;
  model?: string;
  apiKey?: string;
  contextTokens?: string;
  /** Each platform's own flag, and those of its tokens. */
  [flag: string]: string | boolean | undefined;
}

export type Provider = "openai" | "other" | "none";

export interface Question {
  message: string;
  isSecret?: boolean;
  suggestion?: string;
  /** What is wrong with an answer, as far as that shows without asking a server. */
  faultOf(answer: string): string | undefined;
}

/** Whoever answers what the flags leave open: a person, or nobody. */
export interface Interview {
  platforms(): Promise<string[]>;
  provider(): Promise<Provider>;
  /** Undefined leaves it for later. */
  ask(question: Question): Promise<string | undefined>;
  /** After a failed check: true to ask again, false to keep the answer. */
  retries(failures: string): Promise<boolean>;
  tell(text: string): void;
  link(text: string, url: string): void;
  show(finding: Finding): void;
  end(text: string): void;
}

const typesetter = new Typesetter({ id: "", name: "" }, false);

export function silentInterview(output: Writable): Interview {
  const tell = (text: string): void => void output.write(`${typesetter.plain(text)}\n`);
  return {
    platforms: async () => [],
    provider: async () => "none",
    ask: async () => undefined,
    async retries(failures) {
      throw new SetupError(`${typesetter.plain(failures)}\nNothing was written.`);
    },
    tell,
    link: (text, url) => tell(`${text}\n${url}`),
    show: ({ status, message }) => tell(status === "warning" ? `Warning: ${message}` : message),
    end: tell,
  };
}

export function promptedInterview(streams: { input: Readable; output: Writable }): Interview {
  clack.intro("Set up an Errand bot", streams);
  const tell = (text: string): void => clack.log.info(typesetter.plain(text), streams);
  return {
    platforms: () =>
      answerTo(
        clack.multiselect<string>({
          ...streams,
          message: "Where will people talk to it? Choose none to try it in the terminal.",
          options: CHAT_PLATFORMS.map(({ name, title }) => ({ value: name, label: title })),
          required: false,
        }),
      ),
    provider: () =>
      answerTo(
        clack.select<Provider>({
          ...streams,
          message: "Which model?",
          options: [
            { value: "openai", label: "OpenAI" },
            { value: "other", label: "Another server", hint: "Ollama, vLLM, OpenRouter, Azure and the like" },
            { value: "none", label: "None yet", hint: "commands and approvals work without one" },
          ],
        }),
      ),
    async ask({ message, isSecret, suggestion, faultOf }) {
      const validate = (typed = ""): string | undefined => (typed.trim() ? faultOf(typed.trim()) : undefined);
      const prompt = isSecret
        ? clack.password({ ...streams, message, validate, clearOnError: true })
        : clack.text({ ...streams, message, validate, placeholder: suggestion, defaultValue: suggestion });
      return (await answerTo(prompt))?.trim() || undefined;
    },
    retries(failures) {
      clack.log.error(typesetter.plain(failures), streams);
      return answerTo(
        clack.confirm({ ...streams, message: "What now?", active: "Enter it again", inactive: "Keep it" }),
      );
    },
    tell,
    link(text, url) {
      tell(text);
      // With no margin beside it, so that it can be copied whole.
      streams.output.write(`\n${typesetter.plain(url)}\n\n`);
    },
    show: ({ status, message }) =>
      clack.log[status === "warning" ? "warn" : "success"](typesetter.plain(message), streams),
    end: (text) => clack.outro(text, streams),
  };
}

async function answerTo<Answer>(prompt: Promise<Answer | typeof clack.CANCEL_SYMBOL>): Promise<Answer> {
  const answer = await prompt;
  if (clack.isCancel(answer)) throw new SetupError("Cancelled. Nothing was written.");
  return answer;
}
