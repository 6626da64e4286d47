import { isDeepStrictEqual } from "node:util";
import { asText, type JsonObject } from "../../ports/json.js";
import { clip } from "../../util/text.js";
import { clockTime, literal } from "../../util/wording.js";
import { channelIdOf } from "../ids.js";
import { kindOf, NAMED_SIBLINGS, siblingsOf } from "../intents/siblings.js";
import type { Repeat } from "../intents/state.js";
import type { Change, World } from "../runtime/change.js";
import { briefOf, inWords, visible } from "./arguments.js";
import type { CardView, OpenCard } from "./open-cards.js";

// What a signer must know beside the call itself. Each is a line of Markdown.

/** Those that stay true once the card has closed. */
export function remarksOn({ settings }: World, { turn, call, interaction }: CardView): string[] {
  const { askedAgain, edits = [], review } = call;
  const edit = edits.at(-1);
  const isEdited = edit !== undefined && edit.version === call.version;
  // Those who read an approvers' channel are not told who did what elsewhere.
  const channelId = interaction.routed ? undefined : channelIdOf(turn.place);
  // The version before may have been on a card that only its requester saw.
  const hidesFormer = (call.isPrivate && !interaction.isPrivate) || (turn.account && interaction.routed);
  return [
    turn.undoes && `This undoes: ${literal(turn.undoes.brief)}.`,
    edit &&
      `**Edited** by ${literal(edit.by.name)}${hidesFormer ? "" : `: ${describeEdit(edit.args, call.args)}`}.`,
    askedAgain && !isEdited && `**Asked again:** ${literal(askedAgain)}. Earlier votes no longer count.`,
    ...(review?.repeats ?? []).map((repeat) => describeRepeat(repeat, channelId, settings.timeZone)),
  ].filter((line) => typeof line === "string");
}

/** Those about other calls in the conversation, which an open card keeps up to date. */
export function warningsOn(change: Change, { turn, call }: OpenCard): string[] {
  const kind = kindOf(change, call);
  const ahead = (turn.forerunners ?? []).filter((forerunner) => forerunner.kind === kind);
  const waiting = siblingsOf(change, turn, call)
    .filter(({ isEarlier }) => isEarlier)
    .map((other) => briefOf(other.call));
  const more = waiting.length > NAMED_SIBLINGS ? "; and more" : "";
  return [
    ...(ahead.length > 0
      ? [
          `**Warning:** another of their requests has already run: ${ahead
            .slice(-NAMED_SIBLINGS)
            .map(({ brief }) => literal(brief))
            .join("; ")}.`,
        ]
      : []),
    ...(waiting.length > 0
      ? [
          `**Warning:** an earlier request of theirs still waits: ${waiting.slice(-NAMED_SIBLINGS).map(literal).join("; ")}${more}. If this one corrects it, deny that.`,
        ]
      : []),
  ];
}

function describeRepeat(repeat: Repeat, channelId: string | undefined, timeZone: string): string {
  const what = repeat.hasRun ? "already ran" : "was already waiting, requested";
  const whose = repeat.channelId === channelId ? ` for ${literal(repeat.requesterName)}` : "";
  const others = repeat.isOneOfSeveral ? ", and it is not the only one" : "";
  return `**Warning:** ${repeat.isAlike ? "a call for the same thing" : "an identical call"} ${what}${whose} on ${clockTime(repeat.at, timeZone)}${others}.`;
}

function describeEdit(before: JsonObject, after: JsonObject): string {
  const keys = Object.keys({ ...before, ...after }).filter(
    (key) => !isDeepStrictEqual(before[key], after[key]),
  );
  const was = (key: string): string => (before[key] === undefined ? "empty" : clip(asText(before[key]), 60));
  return literal(visible(clip(keys.map((key) => `${inWords(key)} was ${was(key)}`).join(", "), 400)));
}
