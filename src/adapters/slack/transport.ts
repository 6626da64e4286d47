import type { RequestListener } from "node:http";
import type { App, Receiver, ReceiverEvent } from "@slack/bolt";

/** Acknowledges the payload, or rejects so that Slack sends it again. */
export type Receive = (event: ReceiverEvent) => Promise<void>;

/** How payloads get from Slack to this process. */
export interface Transport {
  readonly requestListener?: RequestListener;
  open(receive: Receive): Promise<void>;
  close(): Promise<void>;
  isOpen(): boolean;
}

/**
 * Bolt's `App` acknowledges an event before any listener has seen it, and Errand must store it first.
 * So `receive` takes the app's place; `processEvent` is all that a receiver calls.
 */
export function attach(receiver: Receiver, receive: Receive): void {
  receiver.init({ processEvent: receive } as App);
}
