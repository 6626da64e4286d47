import {
  type Client,
  type ElicitResult,
  type JSONRPCMessage,
  type RequestId,
  type RequestOptions,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { nothingWasDone } from "../failures.js";
import type { Reply } from "./question.js";

// Before the 2026 protocol, a server's question does not name the call that it belongs to.

/** A server need not answer a cancelled call, and may carry on with it. */
const ABANDONED_MS = 10 * 60_000;
/** Errand makes these for itself. */
const NOBODYS = ["tools/list", "ping"];

export interface Caller {
  answer(params: unknown, withdrawn: AbortSignal): Promise<Reply>;
  /** A question that may have been this caller's was cancelled. */
  missed(): void;
}

interface Sent {
  caller?: Caller;
  abandonedAt?: number;
}

const callers = new WeakMap<object, Caller>();

/** Options that mark a request as this caller's. Of a caller's own objects, the SDK hands the transport this one. */
export function madeBy(caller: Caller): RequestOptions {
  const onresumptiontoken = (): void => {};
  callers.set(onresumptiontoken, caller);
  return { onresumptiontoken };
}

/** Gives each question to the call that caused it, and cancels it where that is in doubt. */
export function routeQuestions(client: Client, transport: Transport): void {
  const open = new Map<RequestId, Sent>();
  /** By the id of a question, the requests that may have caused it. */
  const causes = new Map<RequestId, Sent[]>();
  const { send, onmessage: deliver } = transport;

  function forgetAbandoned(): void {
    for (const [id, { abandonedAt = Infinity }] of open) {
      if (abandonedAt + ABANDONED_MS < Date.now()) open.delete(id);
    }
  }

  function abandon(id: RequestId): void {
    forgetAbandoned();
    const sent = open.get(id);
    if (sent) Object.assign(sent, { caller: undefined, abandonedAt: Date.now() });
  }

  function receiver(stream?: Sent): Transport["onmessage"] {
    return (message, extra) => {
      if (!("method" in message)) open.delete(Number(message.id));
      else if (message.method === "elicitation/create" && "id" in message) {
        forgetAbandoned();
        causes.set(message.id, stream ? [stream] : [...open.values()]);
      }
      deliver?.(message, extra);
    };
  }

  /** Over HTTP each request has a stream. The SDK does not say which one brought a message, so each gets a view. */
  function viewFor(sent: Sent): Transport {
    if (!(transport instanceof StreamableHTTPClientTransport)) return transport;
    const onmessage = receiver(sent);
    return new Proxy(transport, {
      get: (real, key) => (key === "onmessage" ? onmessage : Reflect.get(real, key)),
    });
  }

  function noteEnd(message: JSONRPCMessage): void {
    if (!("method" in message)) causes.delete(message.id ?? "");
    else if (message.method === "notifications/cancelled") abandon(Number(message.params?.requestId));
  }

  transport.onmessage = receiver();
  transport.send = async (message, options) => {
    if (!("method" in message && "id" in message) || NOBODYS.includes(message.method)) {
      noteEnd(message);
      return send.call(transport, message, options);
    }
    const sent: Sent = { caller: options?.onresumptiontoken && callers.get(options.onresumptiontoken) };
    open.set(message.id, sent);
    try {
      await send.call(viewFor(sent), message, options);
    } catch (error) {
      if (nothingWasDone(error)) open.delete(message.id);
      else abandon(message.id);
      throw error;
    }
  };

  client.setRequestHandler("elicitation/create", async ({ params }, { mcpReq: { id, signal } }) => {
    const suspects = causes.get(id) ?? [];
    causes.delete(id);
    const caller = suspects.length === 1 ? suspects[0]?.caller : undefined;
    if (caller) return (await caller.answer(params, signal)) as ElicitResult;
    for (const suspect of suspects) suspect.caller?.missed();
    return { action: "cancel" };
  });
}
