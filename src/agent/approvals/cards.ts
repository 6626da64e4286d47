import type { Card, Control } from "../../ports/content.js";
import type { Json, JsonObject } from "../../ports/json.js";
import type { Policy } from "../../ports/settings.js";
import { clip, oneLine } from "../../util/text.js";
import { code, duration, literal, mention, plural } from "../../util/wording.js";
import { isForeign } from "../access/rules.js";
import type { Call } from "../calls/state.js";
import { type Action, controlId } from "../ids.js";
import type { World } from "../runtime/change.js";
import { FORMS } from "./forms.js";
import type { OpenCard } from "./open-cards.js";
import { isMet, isRequestersAlone, votesFor } from "./policy.js";

const MAX_LABEL_LENGTH = 75;
const MAX_CHOICES = 100;
/** Clients cut longer labels off on a phone, so longer options are spelled out in the text too. */
const READABLE_LABEL_LENGTH = 30;
/** Beyond one select's worth, numbers help to find an option. */
const MAX_UNNUMBERED_OPTIONS = 25;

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

export function liveCard(world: World, card: OpenCard, policies: Policy[]): Card {
  const { conversationId } = world;
  const { turn, call, interaction } = card;
  const toControl = ([action, label, style]: Button): Control => ({
    id: controlId({ conversationId, interactionId: interaction.id, action }),
    label,
    ...(style && { style }),
    ...(FORMS[action] && { form: FORMS[action] }),
  });
  if (interaction.kind !== "question") {
    return {
      ...closedCard(world, card, approvalFooter(card, policies)),
      notify: approversToNotify(world, card, policies),
      controls: BUTTONS[interaction.kind].map(toControl),
    };
  }
  const options = optionsOf(call);
  const hint = options.length > MAX_CHOICES ? "type a number from the list" : "pick one or type your answer";
  const labelOf = (option: string, index: number): string =>
    clip(isNumbered(options) ? `${index + 1}. ${oneLine(option)}` : oneLine(option), MAX_LABEL_LENGTH);
  return {
    ...closedCard(
      world,
      card,
      `${mention(turn.requester)}, ${options.length > 0 ? hint : "type your answer"}.`,
    ),
    choices: options
      .slice(0, MAX_CHOICES)
      .map((option, index) => toControl([`o${index}`, labelOf(option, index)])),
    controls: [toControl(["other", options.length > 0 ? "Other…" : "Answer…"])],
  };
}

/** The same card with nothing left to press. */
export function closedCard(world: World, card: OpenCard, footer: string): Card {
  const { turn, call, interaction } = card;
  const bare = { footer: forCard(world, card, footer), notify: [], choices: [], controls: [] };
  if (interaction.kind === "question") {
    const options = optionsOf(call);
    const list = isNumbered(options)
      ? options.map((option, index) => `${index + 1}. ${literal(option)}`)
      : [];
    return { kind: "question", markdown: [call.args.question, "", ...list].join("\n").trim(), ...bare };
  }
  const origin = turn.place.direct ? "in a DM" : `in <#${turn.place.channel}>`;
  const requester = forCard(world, card, mention(turn.requester));
  const isNearby = interaction.routed && turn.place.platform === interaction.address.platform;
  const requested = `Requested by ${requester}${isNearby ? ` ${origin}` : ""}`;
  const title = interaction.kind === "approval" ? `Run ${code(call.tool)}?` : `Did ${code(call.tool)} run?`;
  return {
    kind: "approval",
    markdown: [`**${title}** ${requested}.`, interaction.note].filter(Boolean).join("\n\n"),
    details: showArguments(call.args),
    ...bare,
  };
}

export function reminderCard(world: World, card: OpenCard, policies: Policy[]): Card {
  const { turn, call, interaction } = card;
  const requester = forCard(world, card, mention(turn.requester));
  return {
    kind: "approval",
    markdown: `Reminder: ${code(call.tool)}, requested by ${requester}, still waits for a decision.`,
    footer: `Its card above expires in ${duration(interaction.expiresAt - world.now)}.`,
    notify: approversToNotify(world, card, policies),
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

function spell(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function isNumbered(options: string[]): boolean {
  return (
    options.length > MAX_UNNUMBERED_OPTIONS || options.some(({ length }) => length > READABLE_LABEL_LENGTH)
  );
}

/** A card on another platform than its request cannot mention the requester, so it names them. */
function forCard({ settings }: World, { turn, interaction }: OpenCard, markdown: string): string {
  const { requester, place } = turn;
  if (place.platform === interaction.address.platform) return markdown;
  const whence = settings.platforms.get(place.platform)?.whence ?? `on ${place.platform}`;
  return markdown.replaceAll(mention(requester), () => `${code(requester.name)} (${whence})`);
}

function approversToNotify(
  { settings }: World,
  { turn, interaction }: OpenCard,
  policies: Policy[],
): string[] {
  const skipped = [turn.requester, ...interaction.votes].map(({ id }) => id);
  const unmet = policies.filter((policy) => !isMet(policy, turn.requester.id, interaction.votes));
  const approvers = [...new Set(unmet.flatMap((policy) => policy.approvers))];
  return approvers.filter(
    (id) => !skipped.includes(id) && !isForeign(settings, id, interaction.address.platform),
  );
}

function approvalFooter({ turn, interaction }: OpenCard, policies: Policy[]): string {
  const { requester } = turn;
  const describe = (policy: Policy): string => {
    const votes = votesFor(policy, requester.id, interaction.votes);
    if (isRequestersAlone([policy], requester.id)) {
      return `${votes.length > 0 ? "Confirmed by" : "Waiting for"} ${mention(requester)}.`;
    }
    const needs = interaction.kind === "unknown" ? "Running it again needs" : "Needs";
    const from = policy.approvers.length > 0 ? "from its approvers" : "from anyone here";
    const tally =
      votes.length > 0
        ? ` ${votes.length} of ${policy.quorum} so far: ${votes.map(mention).join(", ")}.`
        : "";
    return `${needs} ${plural(policy.quorum, "approval")} ${from}${policy.allowSelf ? "" : ", not the requester"}.${tally}`;
  };
  const expiry = `Expires after ${duration(interaction.expiresAt - interaction.openedAt)}.`;
  if (policies.length === 1) return `${policies.map(describe)} ${expiry}`;
  const each = policies.map(
    (policy) =>
      `${isMet(policy, requester.id, interaction.votes) ? "Met" : "Still open"}: ${describe(policy)}`,
  );
  return ["The policy has changed, so each version must be met.", ...each, expiry].join("\n");
}
