// The peer: Vercel's Chat SDK and AI SDK, wired as the Chat SDK's streaming guide shows.
import { createMCPClient } from "@ai-sdk/mcp";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createSlackAdapter } from "@chat-adapter/slack";
import { createIoRedisState } from "@chat-adapter/state-ioredis";
import { ToolLoopAgent } from "ai";
import { Chat } from "chat";

const { MCP_URL, OPENAI_BASE_URL, OPENAI_MODEL, REDIS_URL } = process.env;

const mcp = await createMCPClient({ transport: { type: "http", url: MCP_URL } });
const agent = new ToolLoopAgent({
  model: createOpenAICompatible({ name: "stand-in", baseURL: OPENAI_BASE_URL })(OPENAI_MODEL),
  instructions: "You are a helpful assistant.",
  tools: await mcp.tools(),
});

const bot = new Chat({
  userName: "errand",
  adapters: { slack: createSlackAdapter({ mode: "socket" }) },
  state: createIoRedisState({ url: REDIS_URL }),
});

bot.onNewMention(async (thread, message) => {
  await thread.subscribe();
  const result = await agent.stream({ prompt: message.text, abortSignal: thread.signal });
  await thread.post(result.fullStream);
});

await bot.initialize();
