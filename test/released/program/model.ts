import { type Model, ModelError, type ModelReply, type ModelRequest } from "errand";

export function statusOf(code: ModelError["code"]): number | undefined {
  switch (code) {
    case "unreachable":
    case "stalled":
    case "cut_off":
      return undefined;
    case "server_error":
      return 500;
    case "rate_limited":
    case "quota":
      return 429;
    case "unauthorized":
      return 401;
    case "unknown_model":
      return 404;
    case "context_overflow":
    case "tools_unsupported":
    case "images_unsupported":
    case "filtered":
    case "bad_request":
      return 400;
    default:
      return code satisfies never;
  }
}

/** Is rate-limited once, asks what was wrong, refunds for that reason, and reports the result. */
export class Clerk implements Model {
  readonly name = "clerk";
  readonly requests: ModelRequest[] = [];

  async complete(
    request: ModelRequest,
    { signal, onText }: { signal: AbortSignal; onText?: (delta: string) => void },
  ): Promise<ModelReply> {
    signal.throwIfAborted();
    const last = request.messages.at(-1)?.text ?? "";
    switch (this.requests.push(request)) {
      case 1:
        throw new ModelError("rate_limited", `HTTP ${statusOf("rate_limited")}`, 1);
      case 2:
        return call("ask_user", { question: "What was wrong?", options: ["Late", "Lost"] });
      case 3:
        return call("refund", { reason: /chipped \w+/.exec(last)?.[0] });
      default:
        onText?.(last);
        return { message: { role: "assistant", text: last, calls: [] }, truncated: false, tokens: 10 };
    }
  }
}

function call(name: string, args: object): ModelReply {
  const calls = [{ id: name, name, arguments: JSON.stringify(args) }];
  return { message: { role: "assistant", text: "", calls, replay: { thought: name } }, truncated: false };
}
