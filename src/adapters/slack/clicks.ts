import type { BlockAction, ViewSubmitAction } from "@slack/bolt";
import type { ModalView } from "@slack/types";
import type { Form } from "../../ports/content.js";
import type { Address, ClickEvent } from "../../ports/events.js";
import { millisOf, PLATFORM } from "./ids.js";

const FORM = "errand_form";
const FIELD = "text";

/** Travels in the modal, so that any replica can take its submission. */
type FormOrigin = Pick<ClickEvent, "controlId" | "address">;

export function clickOf({ actions: [action], channel, message, user }: BlockAction): ClickEvent | undefined {
  if (!channel || !message || (action?.type !== "button" && action?.type !== "static_select")) {
    return undefined;
  }
  const address: Address = { platform: PLATFORM, channel: channel.id };
  // A top-level card that has replies carries its own ts as `thread_ts`.
  if (message.thread_ts && message.thread_ts !== message.ts) address.thread = message.thread_ts;
  if (user.team_id) address.hints = { user: user.id, team: user.team_id };
  return {
    type: "click",
    key: `click:${channel.id}:${user.id}:${action.action_ts}`,
    at: millisOf(action.action_ts),
    person: { id: user.id, name: user.username ?? user.id },
    address,
    controlId: action.type === "button" ? action.action_id : action.selected_option.value,
  };
}

export function modalFor(form: Form, { controlId, address }: ClickEvent): ModalView {
  return {
    type: "modal",
    callback_id: FORM,
    private_metadata: JSON.stringify({ controlId, address } satisfies FormOrigin),
    title: { type: "plain_text", text: form.title },
    submit: { type: "plain_text", text: "Send" },
    blocks: [
      {
        type: "input",
        block_id: FIELD,
        label: { type: "plain_text", text: form.label },
        element: {
          type: "plain_text_input",
          action_id: FIELD,
          multiline: true,
          max_length: form.maxLength,
          focus_on_load: true,
        },
      },
    ],
  };
}

export function submissionOf({ view, user }: ViewSubmitAction): ClickEvent | undefined {
  if (view.callback_id !== FORM) return undefined;
  const { controlId, address }: FormOrigin = JSON.parse(view.private_metadata);
  return {
    type: "click",
    key: `form:${view.id}`,
    at: Date.now(),
    person: { id: user.id, name: user.name ?? user.id },
    address,
    controlId,
    text: view.state.values[FIELD]?.[FIELD]?.value ?? "",
  };
}
