import ipaddr from "ipaddr.js";
import { sharesOf } from "../../agent/memory/tokens.js";
import { SetupError } from "../../ports/errors.js";
import { type Finding, failure, info, ok, warning } from "../../ports/findings.js";
import { type Model, ModelError, type ModelRequest } from "../../ports/model.js";
import { explaining, type Naming, newCode } from "./model.js";

export type ProbeMode = "auto" | "full" | "skip";

/** The most that is sent unasked to a server that probably bills for it. */
const PAID_PROBE_TOKENS = 16_000;
const REPLY_TOKENS = 2000;
/** For the question, the codes and the server's chat template. */
const MARGIN_TOKENS = 250;
/** Common words, so that each is one token whatever the tokeniser. */
const FILLER = ["the", "old", "man", "and", "his", "dog", "had", "one", "day", "off"];
/** At both ends and between, since servers cut the start, the middle or the end. */
const CODES = 5;
const QUESTION = `The text holds ${CODES} six-digit codes. Reply with all of them and nothing else.`;
const fixFor = (named: Naming): string =>
  "Raise the context size on the server (OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp), " +
  `or lower ${named("contextTokens")} in errand.yaml to match it.`;

/** How much of the configured context to try. */
export function probeSize(contextTokens: number, baseUrl: string | undefined, mode: ProbeMode): number {
  return mode === "full" || isLocal(baseUrl) ? contextTokens : Math.min(contextTokens, PAID_PROBE_TOKENS);
}

function isLocal(baseUrl: string | undefined): boolean {
  if (!baseUrl) return false;
  const host = new URL(baseUrl).hostname.replace(/^\[|\]$/g, "");
  if (ipaddr.isValid(host)) return ipaddr.process(host).range() !== "unicast";
  return /^[^.]+$|\.(local|localhost|internal|lan)$/.test(host);
}

/** Fills `size` tokens of context, and asks for codes that are spread through it. */
export async function* probeContext(
  model: Model,
  { size, contextTokens, named }: { size: number; contextTokens: number; named: Naming },
  signal: AbortSignal,
): AsyncGenerator<Finding> {
  const maxOutputTokens = Math.min(sharesOf({ contextTokens: size }).reply, REPLY_TOKENS);
  const words = Math.floor(size * 0.98) - maxOutputTokens - MARGIN_TOKENS;
  const codes = Array.from({ length: CODES }, newCode);
  const sent = `a prompt of about ${count(words)} tokens`;
  const fix = fixFor(named);
  const { message, tokens } = await model
    .complete(requestFor(codes, words, maxOutputTokens), { signal })
    .catch((error: unknown) => {
      if (!(error instanceof ModelError) || error.code !== "context_overflow") throw error;
      throw new SetupError(
        `${named("contextTokens")} is ${count(contextTokens)}, but the server refused ${sent} (${error.message}). ${fix}`,
      );
    })
    .catch(explaining(named));
  const found = codes.filter((code) => message.text.includes(code)).length;
  const evidence = `the model repeated ${found} of the ${CODES} codes in it`;
  // A weak model also loses codes, so the server's own count is believed where it gives one.
  const isCut = tokens ? tokens < words : found > 0;
  if (found === CODES) yield ok(`The model read ${sent} from end to end.`);
  else if (isCut) {
    const counted = tokens ? `, and the server counted ${count(tokens)} tokens` : "";
    yield failure(`The server cut ${sent} without saying so: ${evidence}${counted}. ${fix}`);
  } else {
    yield warning(
      `The server took ${sent}, but ${evidence}. Either it was cut, or the model is poor at long texts. ${fix}`,
    );
  }
  if (size < contextTokens) {
    yield info(
      `To save money, only ${count(size)} of the ${count(contextTokens)} configured tokens were tried. ` +
        "--context-probe full tries them all.",
    );
  }
}

function requestFor(codes: string[], words: number, maxOutputTokens: number): ModelRequest {
  const length = Math.floor(words / (codes.length - 1));
  const filler = Array.from({ length }, (_, index) => FILLER[index % FILLER.length]).join(" ");
  const text = codes.map((code) => `Code: ${code}.`).join(`\n${filler}\n`);
  return {
    system: QUESTION,
    messages: [{ role: "user", text: `${text}\n\n${QUESTION}` }],
    tools: [],
    maxOutputTokens,
  };
}

export const count = (tokens: number): string => tokens.toLocaleString("en");
