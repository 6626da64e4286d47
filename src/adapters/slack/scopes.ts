export const REQUIRED_SCOPES = [
  "app_mentions:read",
  "channels:history",
  "channels:read",
  "chat:write",
  "files:read",
  "files:write",
  "groups:history",
  "groups:read",
  "im:history",
  "im:write",
  "mpim:history",
  "usergroups:read",
  "users:read",
];

/** It comes with Slack's agent feature, which some plans lack and which shuts guests out. */
export const AGENT_SCOPE = "assistant:write";
export const NO_AGENT_FEATURE = ["feature_disabled", "missing_scope", "not_authorized", "unknown_method"];

const APPLY_MANIFEST = 'Paste slack-manifest.yaml under "App Manifest", then reinstall the app.';

/** What is off without each, and how to get it. A bot token shows no events or settings, so scopes stand for those. */
export const OPTIONAL_SCOPES: Record<string, string> = {
  [AGENT_SCOPE]:
    "The agent feature is off, so guests can use Errand, but there is no working status, Stop button or " +
    `suggested prompt. To have those in place of guests: ${APPLY_MANIFEST}`,
  commands:
    'The app lacks the scope commands, so there is no "Ask Errand" shortcut. If it was made from an older ' +
    `manifest, it has no Home tab, greeting or suggested prompts either. ${APPLY_MANIFEST}`,
  "mpim:read":
    "The app lacks the scope mpim:read, so a group DM's cards are not on the Home tab, and its messages " +
    `can be read only from within it. ${APPLY_MANIFEST}`,
};
