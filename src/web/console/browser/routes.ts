import { query } from "./api.js";

/** A conversation on the web platform, by the names that the agent's routes take. */
export interface Room {
  conversation: string;
  channel?: string;
}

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

export const timelineLink = (id: string): string => `#timelines${query({ id })}`;
