import type { BlockAction } from "@slack/bolt";
import type { Address, ClickEvent } from "../../ports/events.js";
import { millisOf, PLATFORM } from "./ids.js";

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
