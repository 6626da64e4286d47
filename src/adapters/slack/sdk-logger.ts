import { type Logger, LogLevel } from "@slack/web-api";
import type { Log } from "../../ports/log.js";

/** Passes on the SDK's warnings. Its debug lines hold whole payloads and socket tickets, so they are dropped. */
export function sdkLogger(log: Log): Logger {
  const ignore = (): void => {};
  const warn = (detail: unknown): void => log.warn({ detail: String(detail) }, "Slack SDK warning");
  return {
    debug: ignore,
    info: ignore,
    warn,
    error: warn,
    getLevel: () => LogLevel.WARN,
    setLevel: ignore,
    setName: ignore,
  };
}
