/** A console person's name. Anyone else's id stays as it is. */
export const personName = (id: string): string => id.replace(/^web:/, "");

/** A code such as `waiting_for_approval`, for reading. */
export const words = (code: string): string => code.replaceAll("_", " ");

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const count = (value: number, noun: string): string =>
  `${value.toLocaleString()} ${noun}${value === 1 ? "" : "s"}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.round(ms / 60_000)} min`;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
