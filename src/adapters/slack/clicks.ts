import type { BlockAction } from "@slack/bolt";
import type { Address, ClickEvent } from "../../ports/events.js";
import { millisOf, PLATFORM } from "./ids.js";

export function clickOf(body: BlockAction): ClickEvent | undefined {
  const {
    user,
    actions: [action],
  } = body;
  const address = addressOf(body);
  if (!address || (action?.type !== "button" && action?.type !== "static_select")) return undefined;
  return {
    type: "click",
    key: `click:${address.channel}:${user.id}:${action.action_ts}`,
    at: millisOf(action.action_ts),
    person: { id: user.id, name: user.username ?? user.id },
    address,
    controlId: action.type === "button" ? action.action_id : action.selected_option.value,
  };
}

export const isOnHomeTab = ({ hints }: Address): boolean => hints?.home !== undefined;

function addressOf({ channel, message, view, user }: BlockAction): Address | undefined {
  if (view?.type === "home")
    return { platform: PLATFORM, channel: view.private_metadata, hints: { home: "true" } };
  if (!channel || !message) return undefined;
  const address: Address = { platform: PLATFORM, channel: channel.id };
  // A top-level card that has replies carries its own ts as `thread_ts`.
  if (message.thread_ts && message.thread_ts !== message.ts) address.thread = message.thread_ts;
  if (user.team_id) address.hints = { user: user.id, team: user.team_id };
  return address;
}
