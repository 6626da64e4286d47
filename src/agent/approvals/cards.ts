import type { Card, Control } from "../../ports/content.js";
import type { Policy } from "../../ports/settings.js";
import { clip, oneLine } from "../../util/text.js";
import { code, duration, literal, mention, period } from "../../util/wording.js";
import { isForeign } from "../access/rules.js";
import type { Call } from "../calls/state.js";
import { controlId } from "../ids.js";
import type { Change, World } from "../runtime/change.js";
import { type Button, describeNeed, needButtons, needFooter } from "../suspension/cards.js";
import { describeCall, forCard } from "./approval-card.js";
import { briefOf } from "./arguments.js";
import { currentPolicy } from "./call-policy.js";
import { editableFields } from "./edit-form.js";
import { approvalFooter, grantLine } from "./footers.js";
import { FORMS } from "./forms.js";
import type { CardView, OpenCard } from "./open-cards.js";
import { isMet } from "./policy.js";
import { warningsOn } from "./warnings.js";

const MAX_LABEL_LENGTH = 75;
const MAX_CHOICES = 100;
/** Clients cut longer labels off on a phone, so longer options are spelled out in the text too. */
const READABLE_LABEL_LENGTH = 30;
/** Beyond one select's worth, numbers help to find an option. */
const MAX_UNNUMBERED_OPTIONS = 25;

const ALLOW_MEANS =
  "Allow also lets all their further calls under this rule, in that thread, run without a card.";
/** A longer card may take several messages, with its buttons on the last. */
const LONG_CARD = 1000;

const UNKNOWN_BUTTONS: Button[] = [
  ["ran", "It ran"],
  ["again", "Run again"],
  ["giveup", "Give up", "danger"],
];

function approvalButtons(world: World, card: OpenCard): Button[] {
  const { grantMs } = currentPolicy(world, card) ?? {};
  // An undo is for one call, with the arguments that take it back.
  const isFree = !card.turn.undoes;
  const isGuarded = world.settings.guard && card.call.exposure !== undefined;
  const buttons: (Button | false)[] = [
    ["approve", "Approve", "primary"],
    isFree && !isGuarded && grantMs !== undefined && ["allow", `Allow for ${period(grantMs)}`],
    ["deny", "Deny", "danger"],
    ["reason", "Deny with reason…"],
    isFree && editableFields(world, card.call).length > 0 && ["edit", "Edit…"],
  ];
  return buttons.filter((button) => button !== false);
}

export function optionsOf(call: Call): string[] {
  return Array.isArray(call.args.options) ? call.args.options.map(String) : [];
}

export function liveCard(world: Change, card: OpenCard, policies: Policy[]): Card {
  const { conversationId } = world;
  const { turn, call, interaction } = card;
  const toControl = ([action, label, style, form = FORMS[action]]: Button): Control => ({
    id: controlId({ conversationId, interactionId: interaction.id, action }),
    label,
    ...(style && { style }),
    ...(form && { form: { ...form, ...(action === "edit" && { fields: editableFields(world, call) }) } }),
  });
  if (call.need) {
    const shown = closedCard(world, card, needFooter(call.need, turn.requester));
    return {
      ...shown,
      markdown: describeNeed(call.need, true),
      controls: needButtons(call.need).map(toControl),
    };
  }
  if (interaction.kind !== "question") {
    const buttons = interaction.kind === "unknown" ? UNKNOWN_BUTTONS : approvalButtons(world, card);
    const allow = buttons.some(([action]) => action === "allow") ? ` ${ALLOW_MEANS}` : "";
    return {
      ...closedCard(world, card, approvalFooter(world, card, policies) + allow, warningsOn(world, card)),
      notify: approversToNotify(world, card, policies),
      controls: buttons.map(toControl),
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
      `${mention(turn.requester)}, ${interaction.isPrivate ? "please answer with the buttons" : options.length > 0 ? hint : "type your answer"}.`,
    ),
    choices: options
      .slice(0, MAX_CHOICES)
      .map((option, index) => toControl([`o${index}`, labelOf(option, index)])),
    controls: [toControl(["other", options.length > 0 ? "Other…" : "Answer…"])],
  };
}

/** The same card with nothing left to press. */
export function closedCard(world: World, card: CardView, footer: string, warnings: string[] = []): Card {
  const { call, interaction } = card;
  const bare = {
    footer: forCard(world, card, footer) + grantLine(world, call),
    notify: [],
    choices: [],
    controls: [],
  };
  if (interaction.kind === "question") {
    if (call.need) return { kind: "question", markdown: describeNeed(call.need, false), ...bare };
    const options = optionsOf(call);
    const list = isNumbered(options)
      ? options.map((option, index) => `${index + 1}. ${literal(option)}`)
      : [];
    return { kind: "question", markdown: [call.args.question, "", ...list].join("\n").trim(), ...bare };
  }
  const shown = describeCall(world, card, warnings);
  const headline = (shown.details?.length ?? 0) > LONG_CARD ? `**${literal(shown.title ?? "")}**\n` : "";
  return { kind: "approval", ...shown, ...bare, footer: headline + bare.footer };
}

export function reminderCard(world: World, card: OpenCard, policies: Policy[]): Card {
  const { turn, call, interaction } = card;
  const requester = forCard(world, card, mention(turn.requester));
  return {
    kind: "approval",
    markdown: `Reminder: ${call.title ? literal(briefOf(call)) : code(call.tool)}, requested by ${requester}, still waits for a decision.`,
    footer: `Its card above expires in ${duration(interaction.expiresAt - world.now)}.`,
    notify: approversToNotify(world, card, policies),
    choices: [],
    controls: [],
  };
}

function isNumbered(options: string[]): boolean {
  return (
    options.length > MAX_UNNUMBERED_OPTIONS || options.some(({ length }) => length > READABLE_LABEL_LENGTH)
  );
}

function approversToNotify(
  { settings }: World,
  { turn, interaction }: OpenCard,
  policies: Policy[],
): string[] {
  const skipped = [
    ...[turn.requester, ...interaction.votes].map(({ id }) => id),
    ...policies.flatMap(({ editors = [] }) => editors),
  ];
  const unmet = policies.filter((policy) => !isMet(policy, turn.requester.id, interaction.votes));
  const approvers = [...new Set(unmet.flatMap((policy) => policy.approvers))];
  return approvers.filter(
    (id) => !skipped.includes(id) && !isForeign(settings, id, interaction.address.platform),
  );
}
