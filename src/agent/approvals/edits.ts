import { isDeepStrictEqual } from "node:util";
import { MAX_FIELD_LENGTH } from "../../ports/content.js";
import { asText } from "../../ports/json.js";
import type { Arguments, Member } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { literal, mention } from "../../util/wording.js";
import { named } from "../calls/audit.js";
import { recordVote } from "../calls/audit-record.js";
import { beginVersion } from "../calls/reviewing.js";
import type { Call } from "../calls/state.js";
import { whisper } from "../delivery/outbox.js";
import { releaseClaims } from "../intents/releases.js";
import { LIMITS } from "../limits.js";
import type { Change } from "../runtime/change.js";
import type { ResolvedClick } from "../runtime/events.js";
import type { Turn } from "../turn/state.js";
import { textBlock } from "./arguments.js";
import { isParty, policyOf } from "./call-policy.js";
import { closeCard } from "./interactions.js";
import { type OpenCard, STALE_CARD } from "./open-cards.js";

/** Makes a new version of the call, which meets the gate afresh. */
export function takeEdit(change: Change, card: OpenCard, click: ResolvedClick): void {
  const { turn, call, interaction } = card;
  const { person, edited } = click;
  const refuse = (markdown: string, code?: string): void => whisper(change, click, markdown, code);
  if (interaction.kind !== "approval" || turn.undoes || !edited) refuse(STALE_CARD);
  else if (click.address.platform !== interaction.address.platform || !isParty(change, card, person)) {
    refuse("Only its requester or one of its approvers can edit that.", "not_an_approver");
  } else if ("problem" in edited) {
    refuse(
      `That edit was not taken, and the card is as it was. ${literal(edited.problem)}${typedIn(card, click)}`,
      "invalid_edit",
    );
  } else if (isDeepStrictEqual(edited.args, call.args))
    refuse("That changed nothing, so the card is as it was.", "invalid_edit");
  else if (leavesTooFew(change, card, edited, person)) {
    refuse(
      "Whoever edits this cannot sign it, which would leave too few approvers. Ask its requester to edit it.",
      "invalid_edit",
    );
  } else if ((call.edits?.length ?? 0) >= LIMITS.editsPerCall) {
    refuse(
      `That card is at its limit of ${LIMITS.editsPerCall} edits. Deny it, and ask afresh.`,
      "invalid_edit",
    );
  } else {
    closeCard(
      change,
      turn,
      call,
      `Edited by ${mention(person)}. A new card takes its place, and needs fresh votes.`,
    );
    const edit = {
      by: named(person),
      at: change.now,
      version: (call.version ?? 1) + 1,
      args: call.args,
      given: call.given,
    };
    call.edits = [...(call.edits ?? []), edit];
    replaceArguments(change, turn, call, edited, `${person.name} has edited it`);
  }
}

/** Known only where the policy names people, and no group. */
function leavesTooFew(
  change: Change,
  { turn, call, interaction }: OpenCard,
  { args }: Arguments,
  editor: Member,
): boolean {
  const edits = [...(call.edits ?? []), { by: editor, at: change.now, version: 0, args }];
  const { approvers, quorum, editors = [] } = policyOf(change, { turn, call: { ...call, args, edits } });
  const { group } = change.settings.platforms.get(interaction.address.platform)?.ids ?? {};
  if (
    !editors.includes(editor.id) ||
    !approvers.includes(editor.id) ||
    approvers.some((id) => group?.test(id))
  )
    return false;
  return approvers.filter((id) => id !== turn.requester.id && !editors.includes(id)).length < quorum;
}

/** For a call whose subject is taken. If an edit has just moved it there, the request is not lost with the edit. */
export function revertEdit(change: Change, turn: Turn, call: Call): boolean {
  const edit = call.edits?.at(-1);
  if (!edit || edit.version !== call.version) return false;
  call.edits = call.edits?.slice(0, -1);
  recordVote(change, call, edit.by, "edit", "not taken: another call had that subject");
  const reason = `${edit.by.name}'s edit was not taken, because another call for that same thing waits or runs`;
  replaceArguments(change, turn, call, edit, reason);
  return true;
}

function replaceArguments(
  change: Change,
  turn: Turn,
  call: Call,
  { args, given }: Arguments,
  reason: string,
): void {
  releaseClaims(change, turn, call);
  Object.assign(call, { args, given, review: undefined });
  beginVersion(change, turn, call, reason);
}

/** The form has closed, so what they changed is given back to them. */
function typedIn({ call }: OpenCard, { values = {}, text }: ResolvedClick): string {
  const before = call.given ?? call.args;
  const changed = Object.entries(values).filter(([name, value]) => value !== asText(before[name] ?? ""));
  const typed = [...changed.map(([name, value]) => `${name}: ${value}`), text].filter(Boolean).join("\n");
  return typed && `\nYou wrote:\n${textBlock(clip(typed, MAX_FIELD_LENGTH))}`;
}
