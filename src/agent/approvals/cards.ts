import type { Card, Control } from "../../ports/content.js";
import type { Json, JsonObject } from "../../ports/json.js";
import type { Policy } from "../../ports/settings.js";
import { WEB, WEB_PREFIX } from "../../ports/web.js";
import { clip, oneLine } from "../../util/text.js";
import { code, duration, literal, mention, plural } from "../../util/wording.js";
import type { Call } from "../calls/state.js";
import { type Action, controlId } from "../ids.js";
import type { OpenCard } from "./open-cards.js";
import { isRequestersAlone } from "./policy.js";
import type { Interaction } from "./state.js";

const MAX_LABEL_LENGTH = 75;
const MAX_CHOICES = 100;
/** Clients cut longer labels off on a phone, so longer options are spelled out in the text too. */
const READABLE_LABEL_LENGTH = 30;
/** Beyond one select's worth, numbers help to find an option. */
const MAX_UNNUMBERED_OPTIONS = 25;

const WEB_MENTION = new RegExp(`<@${WEB_PREFIX}([^>]+)>`, "g");

type Button = [action: Action, label: string, style?: Control["style"]];

const BUTTONS: Record<"approval" | "unknown", Button[]> = {
  approval: [
    ["approve", "Approve", "primary"],
    ["deny", "Deny", "danger"],
    ["reason", "Deny with reason…"],
  ],
  unknown: [
    ["ran", "It ran"],
    ["again", "Run again", "primary"],
    ["giveup", "Give up", "danger"],
  ],
};

export function optionsOf(call: Call): string[] {
  return Array.isArray(call.args.options) ? call.args.options.map(String) : [];
}

export function liveCard(conversationId: string, card: OpenCard, policy: Policy): Card {
  const { turn, call, interaction } = card;
  const toControl = ([action, label, style]: Button): Control => ({
    id: controlId({ conversationId, interactionId: interaction.id, action }),
    label,
    ...(style && { style }),
  });
  if (interaction.kind !== "question") {
    return {
      ...closedCard(card, approvalFooter(card, policy)),
      notify: approversToNotify(card, policy),
      controls: BUTTONS[interaction.kind].map(toControl),
    };
  }
  const options = optionsOf(call);
  const hint = options.length > MAX_CHOICES ? "type a number from the list" : "pick one or type your answer";
  const labelOf = (option: string, index: number): string =>
    clip(isNumbered(options) ? `${index + 1}. ${oneLine(option)}` : oneLine(option), MAX_LABEL_LENGTH);
  return {
    ...closedCard(card, `${mention(turn.requester)}, ${options.length > 0 ? hint : "type your answer"}.`),
    choices: options
      .slice(0, MAX_CHOICES)
      .map((option, index) => toControl([`o${index}`, labelOf(option, index)])),
    controls: [toControl(["other", options.length > 0 ? "Other…" : "Answer…"])],
  };
}

/** The same card with nothing left to press. */
export function closedCard({ turn, call, interaction }: OpenCard, footer: string): Card {
  const bare = { footer: spellWebPeople(footer, interaction), notify: [], choices: [], controls: [] };
  if (interaction.kind === "question") {
    const options = optionsOf(call);
    const list = isNumbered(options)
      ? options.map((option, index) => `${index + 1}. ${literal(option)}`)
      : [];
    return { kind: "question", markdown: [call.args.question, "", ...list].join("\n").trim(), ...bare };
  }
  const origin = turn.place.direct ? "in a DM" : `in <#${turn.place.channel}>`;
  const requester = spellWebPeople(mention(turn.requester), interaction);
  const requested = `Requested by ${requester}${interaction.routed && turn.place.platform !== WEB ? ` ${origin}` : ""}`;
  const title = interaction.kind === "approval" ? `Run ${code(call.tool)}?` : `Did ${code(call.tool)} run?`;
  return {
    kind: "approval",
    markdown: [`**${title}** ${requested}.`, interaction.note].filter(Boolean).join("\n\n"),
    details: showArguments(call.args),
    ...bare,
  };
}

export function reminderCard(card: OpenCard, policy: Policy, now: number): Card {
  const { turn, call, interaction } = card;
  const requester = spellWebPeople(mention(turn.requester), interaction);
  return {
    kind: "approval",
    markdown: `Reminder: ${code(call.tool)}, requested by ${requester}, still waits for a decision.`,
    footer: `Its card above expires in ${duration(interaction.expiresAt - now)}.`,
    notify: approversToNotify(card, policy),
    choices: [],
    controls: [],
  };
}

/** Every argument as JSON. Whatever could hide text or leave a code block is spelled as an escape. */
export function showArguments(args: JsonObject): string {
  const show = (value: Json): string =>
    JSON.stringify(value, null, 2).replace(/[`\p{Cf}\p{Zl}\p{Zp}\x7f-\x9f]/gu, spell);
  const lines = Object.entries(args).map(
    ([key, value]) => `${/^[\w-]+$/.test(key) ? key : show(key)}: ${show(value)}`,
  );
  return lines.join("\n") || "(no arguments)";
}

/** Slack and Discord cannot mention them, and approvers should know that nobody checked the name. */
function spellWebPeople(markdown: string, { address }: Interaction): string {
  if (address.platform === WEB) return markdown;
  return markdown.replace(
    WEB_MENTION,
    (_mention, name: string) => `${code(name)} (a name given through the API)`,
  );
}

function spell(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function isNumbered(options: string[]): boolean {
  return (
    options.length > MAX_UNNUMBERED_OPTIONS || options.some(({ length }) => length > READABLE_LABEL_LENGTH)
  );
}

function approversToNotify({ turn, interaction }: OpenCard, policy: Policy): string[] {
  const skipped = [turn.requester, ...interaction.votes].map(({ id }) => id);
  const canSeeIt = (id: string): boolean =>
    interaction.address.platform === WEB || !id.startsWith(WEB_PREFIX);
  return policy.approvers.filter((id) => canSeeIt(id) && !skipped.includes(id));
}

function approvalFooter({ turn, interaction }: OpenCard, policy: Policy): string {
  const { kind, votes, openedAt, expiresAt } = interaction;
  const expiry = `Expires after ${duration(expiresAt - openedAt)}.`;
  if (isRequestersAlone(policy, turn.requester.id))
    return `Waiting for ${mention(turn.requester)}. ${expiry}`;
  const from = policy.approvers.length > 0 ? "from its approvers" : "from anyone here";
  const needs = `${kind === "unknown" ? "Running it again needs" : "Needs"} ${plural(policy.quorum, "approval")}`;
  const tally = `${votes.length} of ${policy.quorum} so far: ${votes.map(mention).join(", ")}.`;
  const sentences = [
    `${needs} ${from}${policy.allowSelf ? "" : ", not the requester"}.`,
    votes.length > 0 && tally,
    expiry,
  ];
  return sentences.filter(Boolean).join(" ");
}
