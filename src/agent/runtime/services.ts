import type { Adapter } from "../../ports/adapter.js";
import type { Log } from "../../ports/log.js";
import type { Observer } from "../../ports/observer.js";
import type { Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import type { Toolbox } from "../../ports/tools.js";
import type { RecentReads } from "../memory/recent-reads.js";
import type { Summariser } from "../memory/summariser.js";
import type { Models } from "../models/index.js";
import type { Attachments } from "../turn/attachments.js";
import type { Projection } from "./change.js";
import type { Conversation } from "./conversation.js";
import type { Outcome, StoredEvent } from "./inputs.js";

/** What all of a process's conversations share. */
export interface Services {
  settings: Settings;
  store: Store;
  storeName: string;
  tools: Toolbox;
  adapters: Map<string, Adapter>;
  attachments: Attachments;
  models: Models;
  summariser: Summariser;
  log: Log;
  observer?: Observer;
  projections: Projection[];
  /** Puts an event into a conversation's inbox and wakes it. */
  post(conversationId: string, key: string, event: StoredEvent): Promise<void>;
}

/** What one piece of work gets from the step that runs it. */
export interface Job extends Services {
  conversationId: string;
  /** Aborts when the work is no longer wanted. */
  signal: AbortSignal;
  /** The state as last committed, or ahead of that by changes that are harmless. */
  current(): Conversation;
  /** Resolves once the outcome is committed, or if it is harmless, applied. Rejects if this worker is no longer in charge. */
  report(outcome: Outcome): Promise<void>;
  /** Rejects unless this worker was in charge a moment ago. For use before what cannot be undone. */
  confirm(): Promise<void>;
  /** Whether all that has been committed would outlive a failover of the store. */
  isReplicated(): Promise<boolean>;
  memory: RecentReads;
  /** The text streamed so far, by outbox key. It is never stored. */
  drafts: Map<string, () => string>;
}

export function adapterFor({ adapters }: Pick<Services, "adapters">, platform: string): Adapter {
  const adapter = adapters.get(platform);
  if (!adapter) {
    throw new Error(`This process is not connected to ${platform}. Give every replica the same tokens.`);
  }
  return adapter;
}
