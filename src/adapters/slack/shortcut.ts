import type { MessageShortcut, ViewSubmitAction } from "@slack/bolt";
import type { ModalView, SectionBlock } from "@slack/types";
import type { WebClient } from "@slack/web-api";
import { MAX_FIELD_LENGTH } from "../../ports/content.js";
import type { MessageEvent, Remark } from "../../ports/events.js";
import { within } from "../../util/async.js";
import { clip } from "../../util/text.js";
import { placeOf } from "./events.js";
import { textBlock, typedIn } from "./forms.js";
import type { Identity } from "./identity.js";
import { PLATFORM } from "./ids.js";
import { type Remarks, unnamedRemarksOf } from "./remarks.js";
import { cutVerbatim, plainText } from "./render.js";

/** The `callback_id` of the manifest's shortcut, and of its form. */
export const ASK = "ask_errand";
const MAX_TEXT_LENGTH = 12_000;
const MAX_METADATA_LENGTH = 3000;
const MAX_NAME_LENGTH = 80;
/** A form must open within 3 s. */
const NAMING_MS = 1000;

interface Dependencies {
  self: Identity;
  client: WebClient;
  remarks: Remarks;
}

export async function openQuestion(
  { message, trigger_id }: MessageShortcut,
  deps: Dependencies,
): Promise<void> {
  const named = await within(NAMING_MS, deps.remarks.of(message, MAX_TEXT_LENGTH));
  const view = questionModal(named ?? unnamedRemarksOf(message, MAX_TEXT_LENGTH));
  await deps.client.views.open({ trigger_id, view });
}

/**
 * Errand may not be in the message's channel, and any replica may get the submission. So the message
 * travels in the form: its words in the blocks, and the rest in the metadata.
 */
export function questionModal(remarks: Remark[]): ModalView {
  const outlines: Remark[] = [];
  const fits = (): boolean => JSON.stringify(outlines).length <= MAX_METADATA_LENGTH;
  for (const { at, author, attachments = [] } of remarks) {
    const files = attachments.map((file) => ({ ...file, name: clip(file.name, MAX_NAME_LENGTH) }));
    outlines.push({ at, author, text: "", attachments: files });
    while (!fits() && files.length > 0) files.pop();
    if (!fits()) outlines.pop();
  }
  const quotes = remarks.slice(0, outlines.length).flatMap(({ text }, index) =>
    cutVerbatim(text).map(
      (piece, part): SectionBlock => ({
        type: "section",
        block_id: `${index}.${part}`,
        text: plainText(piece),
      }),
    ),
  );
  return {
    type: "modal",
    callback_id: ASK,
    private_metadata: JSON.stringify(outlines),
    title: plainText("Ask Errand"),
    submit: plainText("Ask"),
    blocks: [
      {
        ...textBlock({ label: "What about this message?", maxLength: MAX_FIELD_LENGTH }),
        hint: plainText("The answer comes in your DM with me."),
      },
      ...quotes,
    ],
  };
}

/** The question, as if it had been written in the person's DM. */
export async function questionOf(
  { view, user }: ViewSubmitAction,
  { client, self }: Dependencies,
): Promise<MessageEvent> {
  const dm = (await client.conversations.open({ users: user.id })).channel?.id;
  if (!dm) throw new Error("Slack opened a DM but did not give its id");
  const textOf = (index: number): string =>
    (view.blocks as SectionBlock[])
      .filter(({ block_id }) => block_id?.startsWith(`${index}.`))
      .map(({ text }) => text?.text)
      .join("");
  const outlines: Remark[] = JSON.parse(view.private_metadata);
  const [message, ...embeds] = outlines.map((outline, index) => ({ ...outline, text: textOf(index) }));
  return {
    type: "message",
    key: `ask:${view.id}`,
    at: Date.now(),
    person: { id: user.id, name: user.id },
    place: placeOf(dm, "", self),
    address: { platform: PLATFORM, channel: dm },
    text: typedIn(view),
    addressed: true,
    mentions: [],
    hasEarlier: false,
    repliedTo: message && { ...message, attachments: undefined },
    attachments: message?.attachments,
    embeds,
  };
}
