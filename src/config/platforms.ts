import { CHAT_PLATFORMS } from "../adapters/platforms.js";
import { terminal } from "../adapters/terminal/platform.js";
import type { Platform } from "../ports/platform.js";
import { web } from "../web/platform.js";

export const PLATFORMS: Platform[] = [...CHAT_PLATFORMS, web, terminal];

/** Whether the variables switch any chat platform on, even with a fault. */
export function hasChatPlatform(env: Record<string, string | undefined>): boolean {
  return CHAT_PLATFORMS.some(({ tokens: [token] }) => env[token] !== undefined);
}
