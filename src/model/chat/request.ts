import type {
  ChatCompletionCreateParams,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import type { AssistantMessage, ModelMessage } from "../../ports/model.js";
import type { Dialect } from "../dialect.js";
import { asObject } from "../loose-json.js";
import { dataUrl, type Prompt } from "../prompt.js";

/** Gemini's own value for a call that it did not write. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

export function chatBody(prompt: Prompt, dialect: Dialect): ChatCompletionCreateParams {
  const { model, system, messages, tools, maxOutputTokens } = prompt;
  const hasTools = tools.length > 0;
  const effort = hasTools && dialect.toolsNeedReasoningOff ? "none" : prompt.reasoning;
  // What changes comes last.
  return {
    model,
    ...(!dialect.refusesStream && {
      stream: true,
      ...(!dialect.refusesStreamOptions && { stream_options: { include_usage: true } }),
    }),
    ...(effort && !dialect.refusesEffort && { reasoning_effort: effort }),
    ...(hasTools && {
      tools: tools.map(({ name, description, parameters }) => ({
        type: "function",
        function: { name, description, parameters },
      })),
    }),
    messages: [
      ...(system ? [{ role: "system", content: system } as const] : []),
      ...messages.map((message) => toChatMessage(message, dialect)),
    ],
    [dialect.maxCompletionTokens ? "max_completion_tokens" : "max_tokens"]: maxOutputTokens,
  };
}

function toChatMessage(message: ModelMessage, dialect: Dialect): ChatCompletionMessageParam {
  if (message.role === "assistant") return toAssistantMessage(message, dialect);
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.text };
  const { text, images } = message;
  // Servers without vision may take nothing but a string.
  if (!images) return { role: "user", content: text };
  const parts = images.map((image) => ({ type: "image_url" as const, image_url: { url: dataUrl(image) } }));
  return { role: "user", content: [{ type: "text", text }, ...parts] };
}

function toAssistantMessage(
  { text, calls, replay }: AssistantMessage,
  dialect: Dialect,
): ChatCompletionMessageParam {
  const { fields, callExtras } = asObject(replay);
  const toolCalls = calls.map(({ id, name, arguments: args }, index) => {
    const own = Array.isArray(callExtras) ? callExtras[index] : undefined;
    const extra = own ?? (dialect.needsThoughtSignature && index === 0 ? UNSIGNED : undefined);
    return { id, type: "function" as const, function: { name, arguments: args }, extra_content: extra };
  });
  return {
    role: "assistant",
    content: text || null,
    ...(dialect.needsReasoningContent && { reasoning_content: "" }),
    ...asObject(fields),
    ...(calls.length > 0 && { tool_calls: toolCalls }),
  };
}
