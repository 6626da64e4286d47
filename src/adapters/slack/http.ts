import type { HTTPReceiver, Logger } from "@slack/bolt";
import type { Transport } from "./transport.js";

/** Takes signed requests at `/slack/events`, on a server that someone else owns. */
export function httpTransport(signingSecret: string, logger: Logger): Transport {
  let receiver: HTTPReceiver | undefined;
  return {
    requestListener(request, response) {
      if (!receiver) return void response.writeHead(503).end();
      try {
        receiver.requestListener(request, response);
      } catch {
        // Bolt throws for any other path or method.
        response.writeHead(404).end();
      }
    },
    async open(receive) {
      // Only now, since Socket Mode has no use for Bolt, and it is large.
      const { App, HTTPReceiver } = await import("@slack/bolt");
      const opened = new HTTPReceiver({
        signingSecret,
        logger,
        async processEventErrorHandler({ response }) {
          if (!response.headersSent) response.writeHead(503).end();
          // Tells Bolt that the request has had its answer.
          return true;
        },
      });
      const app = new App({ receiver: opened, logger, authorize: async () => ({}) });
      // Bolt's own acknowledges an event before any listener has seen it, and Errand must store it first.
      app.processEvent = receive;
      receiver = opened;
    },
    async close() {
      receiver = undefined;
    },
    isOpen: () => receiver !== undefined,
  };
}
