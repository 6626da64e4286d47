/**
 * The platform of the agent API and the console. It keeps no messages of its own, so the agent keeps
 * a transcript for it. Its people are whoever the caller says, so their word counts only there.
 */
export const WEB = "web";

/** A person's, a conversation's or a channel's. */
export const WEB_NAME = /^[a-z0-9._-]{1,64}$/;

/** No other platform's ids hold a colon. */
export const WEB_PREFIX = `${WEB}:`;
