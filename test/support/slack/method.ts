import type { View } from "./blocks.js";
import type { Message, Team } from "./team.js";

export type Args = Record<string, string | undefined>;

export interface Context {
  team: Team;
  scopes: Set<string>;
  origin(): string;
  socketUrl(): string;
  /** Unused trigger ids. */
  triggers: Map<string, { at: number; opened(view: View): void }>;
  /** Fires a message event for something that the bot did. */
  echo(message: Message, subtype?: "message_changed"): void;
}

export interface Method {
  scope?: string;
  perMinute?: number;
  action?: "post" | "edit";
  run(args: Args, context: Context): object;
}
