import type { Asked, AskedMessage, Body, WireItem } from "./types.js";

type Prompt = Pick<Asked, "system" | "messages" | "tools">;

export function readPrompt(api: Asked["api"], body: Body): Prompt {
  const items = (api === "chat" ? body.messages : body.input) ?? [];
  const isSystem = (item: WireItem) => item.role === "system" || item.role === "developer";
  const turns = items.filter((item) => !isSystem(item));
  return {
    system: [body.instructions, ...items.filter(isSystem).map(textOf)].filter(Boolean).join("\n"),
    messages: api === "chat" ? turns.map(readChatMessage) : readResponsesItems(turns),
    tools: functionTools(body).map((tool) => (api === "chat" ? tool.function?.name : tool.name) ?? ""),
  };
}

export function functionTools(body: Body) {
  return (body.tools ?? []).filter((tool) => tool.type !== "web_search");
}

/** About four characters a token. */
export function promptTokens({ system, messages, body }: Asked): number {
  let characters = system.length + (body.tools ? JSON.stringify(body.tools).length : 0);
  for (const { text, calls = [] } of messages) {
    characters += text.length;
    for (const call of calls) characters += call.name.length + call.arguments.length;
  }
  return Math.ceil(characters / 4);
}

function readChatMessage(item: WireItem): AskedMessage {
  const text = textOf(item);
  if (item.role === "tool") return { role: "tool", text, callId: item.tool_call_id };
  const calls = item.tool_calls?.map(({ id, function: call }) => ({ id, ...call }));
  return { role: roleOf(item), text, ...imagesOf(item), ...(calls && { calls }) };
}

function readResponsesItems(items: WireItem[]): AskedMessage[] {
  const messages: AskedMessage[] = [];
  for (const item of items) {
    if (item.type === "function_call_output") {
      messages.push({ role: "tool", text: item.output ?? "", callId: item.call_id });
    } else if (item.type === "function_call") {
      const call = { id: item.call_id ?? "", name: item.name ?? "", arguments: item.arguments ?? "" };
      const last = messages.at(-1);
      if (last?.role === "assistant") last.calls = [...(last.calls ?? []), call];
      else messages.push({ role: "assistant", text: "", calls: [call] });
    } else if (item.type !== "reasoning" && item.type !== "web_search_call") {
      messages.push({ role: roleOf(item), text: textOf(item), ...imagesOf(item) });
    }
  }
  return messages;
}

function roleOf({ role }: WireItem) {
  if (role === "user" || role === "assistant") return role;
  throw new Error(`Invalid role: ${role}`);
}

function textOf({ content }: WireItem): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
}

function imagesOf({ content }: WireItem): Pick<AskedMessage, "images"> {
  const parts = Array.isArray(content) ? content : [];
  const images = parts.flatMap(({ image_url: image }) =>
    typeof image === "object" ? image.url : (image ?? []),
  );
  return images.length > 0 ? { images } : {};
}
