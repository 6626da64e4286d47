import { readFileSync } from "node:fs";
import { parse } from "yaml";

export interface Manifest {
  features: {
    agent_view?: object;
    app_home: { home_tab_enabled: boolean };
    shortcuts?: { name: string; type: string; callback_id: string }[];
  };
  oauth_config: { scopes: { bot: string[] } };
  settings: { event_subscriptions: { bot_events: string[] } };
}

const text = readFileSync(new URL("../../../slack-manifest.yaml", import.meta.url), "utf8");

export const MANIFEST: Manifest = parse(text);

/** As the manual tells an operator to edit it. */
export const withoutAgentFeature = (): Manifest => parse(text.replace(/^.*# agent feature\n/gm, ""));

/** What release 0.1 asked for. */
export const FIRST_MANIFEST: Manifest = {
  features: { agent_view: {}, app_home: { home_tab_enabled: false } },
  oauth_config: {
    scopes: {
      bot: `app_mentions:read assistant:write channels:history channels:read chat:write files:read files:write
        groups:history groups:read im:history im:write mpim:history usergroups:read users:read`.split(/\s+/),
    },
  },
  settings: {
    event_subscriptions: {
      bot_events: `agent_session_stopped app_mention
        message.channels message.groups message.im message.mpim`.split(/\s+/),
    },
  },
};
