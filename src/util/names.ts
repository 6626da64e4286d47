/** How much of a name must be typed. An id is always typed whole. */
export type NameMatch = "whole" | "part";

/** As typed in a filter, less the sign of a person or a channel. */
export const bareName = (typed: string): string => typed.replace(/^[@#]/, "");

/** In any case. */
export function isCalled(
  typed: string,
  { id, name = "" }: { id: string; name?: string },
  match: NameMatch,
): boolean {
  const [wanted, own] = [bareName(typed).toLowerCase(), name.toLowerCase()];
  return id.toLowerCase() === wanted || (match === "part" ? own.includes(wanted) : own === wanted);
}
