import type { Identity } from "./identity.js";
import type { Posted } from "./message-text.js";

const LINK = /^<?https:\/\/[^/\s]+\/archives\/([CGD][A-Z0-9]+)(?:\/p(\d{10})(\d{6}))?/;
const THREAD = /[?&;]thread_ts=(\d+\.\d{6})/;

export interface Target {
  channel: string;
  message?: { ts: string; thread: string };
}

/** What `chat.getPermalink` would give, without a call for each message. */
export function permalinkOf(
  { url }: Pick<Identity, "url">,
  channel: string,
  { ts, thread_ts: thread = ts }: Posted,
): string {
  const link = `${url}archives/${channel}/p${ts.replace(".", "")}`;
  return thread === ts ? link : `${link}?thread_ts=${thread}&cid=${channel}`;
}

/** What Slack's "Copy link" points at. */
export function readLink(link: string): Target | undefined {
  const [, channel, seconds, micros] = LINK.exec(link) ?? [];
  if (!channel || !seconds) return channel ? { channel } : undefined;
  const ts = `${seconds}.${micros}`;
  return { channel, message: { ts, thread: THREAD.exec(link)?.[1] ?? ts } };
}
