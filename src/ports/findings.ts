import { messageOf, SetupError } from "./errors.js";

/** What a check of the set-up found. The message of a warning or a failure names the cause, then the fix. */
export interface Finding {
  status: "ok" | "info" | "warning" | "failure";
  message: string;
}

export const ok = (message: string): Finding => ({ status: "ok", message });
export const info = (message: string): Finding => ({ status: "info", message });
export const warning = (message: string): Finding => ({ status: "warning", message });
export const failure = (message: string): Finding => ({ status: "failure", message });

/** Whom and where the approval policies and webhooks name. Each platform looks up its own ids. */
export interface Approvals {
  approvers: string[];
  channels: { platform: string; channel: string; use: "approval" | "webhook" }[];
}

export function failureFrom(error: unknown): Finding {
  if (error instanceof SetupError) return failure(error.message);
  return failure(`The check broke off (${messageOf(error)}). Put that right, or try again in a minute.`);
}
