export const PLATFORM = "slack";
export const SLACKBOT = "USLACKBOT";

// Settings mix Slack's ids with Discord's, which are all digits.
export const isUser = (id: string): boolean => /^[UW][A-Z0-9]+$/.test(id);
export const isGroup = (id: string): boolean => /^S[A-Z0-9]+$/.test(id);
export const isChannel = (id: string): boolean => /^[CGD][A-Z0-9]+$/.test(id);
export const isFile = (id: string): boolean => id.startsWith("F");
export const isWorkspace = (id: string): boolean => /^[TE][A-Z0-9]+$/.test(id);

/** A one-to-one DM. Not every event says what type its channel is, but the id always does. */
export const isDirect = (channel: string): boolean => channel.startsWith("D");

/** A mention comes as both `message` and `app_mention`, each with its own event id, so neither is the key. */
export const keyOf = (channel: string, ts: string): string => `${channel}:${ts}`;

/** A `ts` is both a message's id and its time in seconds. */
export const millisOf = (ts: string): number => Math.floor(Number(ts) * 1000);
export const tsOf = (millis: number): string => (Math.max(0, millis) / 1000).toFixed(6);
