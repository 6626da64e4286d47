import type { ChatPlatform } from "../ports/chat-platform.js";
import { discord } from "./discord/platform.js";
import { slack } from "./slack/platform.js";

/** To add one, give it a folder with a `platform.ts`, and list it here. */
export const CHAT_PLATFORMS: ChatPlatform[] = [slack, discord];
