import type { ModelMessage, ModelRequest, ToolSpec } from "../../ports/model.js";
import { PLAN } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { maskSecrets } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import { type Turn, type TurnMessage, withoutAsides, withoutOrigins } from "../turn/state.js";
import { type Fact, type Memory, tokensOf, transcribe } from "./entries.js";
import { factLine, quote } from "./quote.js";
import {
  type ContextSize,
  clipToTokens,
  estimateTokens,
  messageTokens,
  newestThatFit,
  requestTokens,
  sharesOf,
} from "./tokens.js";

/** A text cut shorter than this tells the model nothing. */
const SHORTEST_CLIP_TOKENS = 40;
const PENDING = "Pending: this call has no result yet. It may be waiting for a person. Do not repeat it.";
const HELD_BACK = "Held back: that request decides on this call when it goes on. Do not repeat it.";

export interface Material extends ContextSize {
  system: string;
  tools: ToolSpec[];
  /** For a model that cannot take tools, earlier calls are retold as text. */
  withoutCalls: boolean;
  facts: Fact[];
  /** Of the channel's other conversations. */
  exchanges: Memory[];
  history: Memory[];
  /** The conversation's other open turns. */
  others: Pick<Turn, "messages" | "calls">[];
  current: TurnMessage[];
}

/**
 * Fits a request and its reply into the context, or gives undefined if even the current turn does
 * not fit. Turns are kept or dropped whole, so a call is never parted from its result.
 */
export function buildRequest(material: Material): ModelRequest | undefined {
  const { contextTokens, system, tools } = material;
  const shares = sharesOf(material);
  const retell = (messages: ModelMessage[]): ModelMessage[] =>
    material.withoutCalls ? messages.map(asProse) : messages;
  let room = contextTokens - shares.reply - requestTokens({ system, tools, messages: [] });
  const take = (messages: ModelMessage[]): ModelMessage[] => {
    room -= messageTokens(messages);
    return messages;
  };

  const current = squeeze(retell(material.current), room, isResult);
  if (!current) return undefined;
  take(current);
  const memory = take(channelMemory(material, Math.min(room / 2, shares.facts + shares.exchanges)));
  const [summary, recent] = splitSummary(material.history);
  const summarised = take(fitTurns(summary.map(messagesOf), room / 2));
  const earlier = fitTurns(
    [...recent.map(messagesOf), ...material.others.map(withPendingResults)].map(retell),
    room,
  );
  return {
    system,
    tools,
    messages: [...memory, ...summarised, ...earlier, ...withoutOrigins(current)],
    maxOutputTokens: shares.reply,
  };
}

/** What a person wrote is never cut; what tools and files brought may be. */
function isResult({ role, origin }: TurnMessage): boolean {
  return role !== "assistant" && origin !== "request";
}

function splitSummary(memories: Memory[]): [summary: Memory[], rest: Memory[]] {
  return [
    memories.filter(({ kind }) => kind === "summary"),
    memories.filter(({ kind }) => kind !== "summary"),
  ];
}

function messagesOf(memory: Memory): ModelMessage[] {
  if (memory.kind === "turn") return memory.messages;
  return [{ role: "user", text: memory.kind === "summary" ? quote("summary", memory.text) : memory.text }];
}

export function withPendingResults({ messages, calls }: Pick<Turn, "messages" | "calls">): ModelMessage[] {
  const results = calls.flatMap((call): ModelMessage[] =>
    call.requestId === undefined ? [] : [{ role: "tool", callId: call.requestId, text: resultSoFar(call) }],
  );
  const steps = calls.flatMap(({ stepId, tool, result }): ModelMessage[] =>
    stepId && result ? [{ role: "user", text: quote("result", result.text, { step: stepId, tool }) }] : [],
  );
  return [...withoutAsides(messages), ...results, ...steps];
}

function resultSoFar({ id, tool, result, interaction, edits, args, secrets }: Call): string {
  if (interaction?.kind === "approval") {
    const edited = edits
      ? ` It has been edited to ${clip(JSON.stringify(maskSecrets(args, secrets)), 1000)}.`
      : "";
    return `${PENDING}${edited} If its requester corrects or cancels it, first call withdraw with the id ${id}.`;
  }
  // Its own text asks the model to decide again, which only its own turn may do.
  if (result?.outcome === "skipped") return HELD_BACK;
  // A plan is accepted at once, but its steps may be what the turn waits for.
  return (tool !== PLAN && result?.text) || PENDING;
}

function asProse(message: ModelMessage): ModelMessage {
  const isPlain = message.role === "user" || (message.role === "assistant" && message.calls.length === 0);
  return isPlain ? message : { role: "user", text: quote("note", transcribe(message)) };
}

/** The newest turns that fit. The next older one is shortened, if that makes it fit too. */
function fitTurns(turns: ModelMessage[][], tokens: number): ModelMessage[] {
  const whole = newestThatFit(turns, tokens, messageTokens);
  const messages = whole.flat();
  const next = turns[turns.length - whole.length - 1];
  return [...((next && squeeze(next, tokens - messageTokens(messages), () => true)) ?? []), ...messages];
}

/** Cuts the longest of the texts that may be cut, until the messages fit. */
function squeeze(
  messages: ModelMessage[],
  tokens: number,
  mayCut: (message: TurnMessage) => boolean,
): ModelMessage[] | undefined {
  if (messageTokens(messages) <= tokens) return messages;
  for (let cap = tokens / 2; cap >= SHORTEST_CLIP_TOKENS; cap /= 2) {
    const cut = messages.map((message) =>
      mayCut(message) ? { ...message, text: clipToTokens(message.text, cap) } : message,
    );
    if (messageTokens(cut) <= tokens) return cut;
  }
  return undefined;
}

function channelMemory(material: Material, tokens: number): ModelMessage[] {
  const { facts, exchanges } = material;
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [[title, ...lines].join("\n")] : [];
  const texts = (memories: Memory[]): string[] =>
    memories.flatMap((memory) => (memory.kind === "turn" ? [] : [memory.text]));

  const shown = newestThatFit(
    facts.map(factLine),
    Math.min(tokens / 2, sharesOf(material).facts),
    estimateTokens,
  );
  const more = facts.length > shown.length ? [`(${facts.length - shown.length} more; use recall)`] : [];
  const [summary, recent] = splitSummary(exchanges);
  const stable = [
    ...section("Saved facts:", [...shown, ...more]),
    ...section("Earlier in this channel:", texts(summary)),
  ];
  const wrap = (sections: string[]): ModelMessage[] => [
    { role: "user", text: quote("memory", sections.join("\n\n")) },
  ];
  const title = "Recently, in this channel's other threads:";
  const latest = newestThatFit(recent, tokens - messageTokens(wrap([...stable, title])), tokensOf);

  const sections = [...stable, ...section(title, texts(latest))];
  return sections.length > 0 ? (squeeze(wrap(sections), tokens, () => true) ?? []) : [];
}
