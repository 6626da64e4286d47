// The floor: the least that answers a mention. History is in a Map, and nothing survives a restart.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { App } from "@slack/bolt";
import OpenAI from "openai";

const { MCP_URL, OPENAI_MODEL, SLACK_API_URL, SLACK_APP_TOKEN, SLACK_BOT_TOKEN } = process.env;

const mcp = new Client({ name: "floor", version: "1" });
await mcp.connect(new StreamableHTTPClientTransport(new URL(MCP_URL)));
const tools = (await mcp.listTools()).tools.map(({ name, description, inputSchema }) => ({
  type: "function",
  function: { name, description, parameters: inputSchema },
}));

const openai = new OpenAI({ apiKey: "unused" });
const histories = new Map();
const app = new App({
  token: SLACK_BOT_TOKEN,
  appToken: SLACK_APP_TOKEN,
  socketMode: true,
  clientOptions: { slackApiUrl: SLACK_API_URL },
});

app.event("app_mention", async ({ event, say }) => {
  const thread = event.thread_ts ?? event.ts;
  const messages = histories.get(thread) ?? [{ role: "system", content: "You are a helpful assistant." }];
  histories.set(thread, messages);
  messages.push({ role: "user", content: event.text });
  for (;;) {
    const reply = await openai.chat.completions
      .stream({ model: OPENAI_MODEL, messages, tools })
      .finalMessage();
    messages.push(reply);
    if (!reply.tool_calls?.length) return void (await say({ text: reply.content, thread_ts: thread }));
    for (const { id, function: call } of reply.tool_calls) {
      const { content } = await mcp.callTool({ name: call.name, arguments: JSON.parse(call.arguments) });
      messages.push({ role: "tool", tool_call_id: id, content: content[0].text });
    }
  }
});

await app.start();
