import { query } from "./api.js";
import type { Room } from "./wire.js";

export interface Route {
  section: string;
  parameters: URLSearchParams;
  /** Aborts when the user leaves. */
  signal: AbortSignal;
}

export function currentRoute(signal: AbortSignal): Route {
  const [section, search] = location.hash.slice(1).split("?");
  return { section: section || "chat", parameters: new URLSearchParams(search), signal };
}

export const chatLink = ({ conversation, channel }: Room): string =>
  `#chat${query({ conversation, channel })}`;

export const CONVERSATIONS_LINK = "#chat?list";

export const timelineLink = (id: string): string => `#timelines${query({ id })}`;
