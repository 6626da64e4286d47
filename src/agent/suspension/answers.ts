import type { FormField } from "../../ports/content.js";
import type { Answer, Need } from "../../ports/suspension.js";
import { pause } from "../../util/async.js";
import { mention } from "../../util/wording.js";
import { type OpenCard, STALE_CARD } from "../approvals/open-cards.js";
import { dropCall } from "../calls/calls.js";
import { parsePairs } from "../calls/typed-arguments.js";
import { whisper } from "../delivery/outbox.js";
import type { Action } from "../ids.js";
import { type Change, findCall } from "../runtime/change.js";
import type { ResolvedClick } from "../runtime/events.js";
import type { Job } from "../runtime/services.js";
import { needButtons } from "./cards.js";
import { resume } from "./needs.js";

const HELD_POLL_MS = 100;

/** A click on the card of a need. Only its requester can answer. */
export function answerNeed(
  change: Change,
  { turn, call, interaction }: OpenCard,
  need: Need,
  click: ResolvedClick,
  action: Action,
): void {
  const who = mention(turn.requester);
  const go = (answer: Answer, footer: string): void => resume(change, turn, call, answer, footer);
  if (click.person.id !== turn.requester.id || click.address.platform !== interaction.address.platform) {
    whisper(change, click, `That question is for ${who}.`);
  } else if (!needButtons(need).some(([offered]) => offered === action)) {
    whisper(change, click, STALE_CARD, "interaction_closed");
  } else if (need.kind === "sign_in") {
    if (action === "other") go({ action: "accept", text: click.text?.trim() }, "I have the address.");
    else if (action === "again") go({ action: "accept" }, "This link has been replaced.");
    else {
      call.decidedBy = click.person;
      dropCall(change, turn, call, "denied", `Cancelled by ${who}.`, "they chose not to sign in.");
    }
  } else if (action === "deny") go({ action: "decline" }, `Declined by ${who}.`);
  else
    go({ action: "accept", ...(need.kind === "form" && typedIn(click, need.fields)) }, `Answered by ${who}.`);
}

/** Where a form has only its one text field, that holds pairs, or else the first field's value. */
function typedIn({ values, text = "" }: ResolvedClick, fields: FormField[]): Pick<Answer, "values" | "text"> {
  const parsed = parsePairs(text.trim());
  const pairs = parsed ?? fields.slice(0, values ? 0 : 1).map(({ name }) => [name, text]);
  return {
    values: {
      ...Object.fromEntries(fields.map(({ name, value }) => [name, value])),
      ...values,
      ...Object.fromEntries(pairs),
    },
    text: values && !parsed ? text : undefined,
  };
}

/** Shows the card, and waits until the state has its answer. */
export async function askWhileRunning(
  callId: string,
  need: Need,
  job: Pick<Job, "report" | "current" | "signal">,
): Promise<Answer> {
  const isAsked = await job.report({ type: "call_asks", callId, need }).then(
    () => true,
    () => false,
  );
  while (isAsked && (await pause(HELD_POLL_MS, job.signal))) {
    const { call } = findCall({ conversation: job.current() }, callId) ?? {};
    if (!call?.need) return call?.answer ?? { action: "cancel" };
  }
  return { action: "cancel" };
}
