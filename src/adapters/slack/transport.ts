import type { RequestListener } from "node:http";
import type { ReceiverEvent } from "@slack/bolt";

/** Acknowledges the payload, or rejects so that Slack sends it again. */
export type Receive = (event: ReceiverEvent) => Promise<void>;

/** How payloads get from Slack to this process. */
export interface Transport {
  readonly requestListener?: RequestListener;
  open(receive: Receive): Promise<void>;
  close(): Promise<void>;
  isOpen(): boolean;
}
