/** As RFC 6749 has it, and short enough to show. */
const SCOPE = /^[!#-[\]-~]{1,200}$/;
const MOST_SCOPES = 100;

/** Undefined if there are none. */
export function joinScopes(...lists: (string | undefined)[]): string | undefined {
  const scopes = lists.flatMap((list) => list?.split(/\s+/) ?? []).filter((scope) => SCOPE.test(scope));
  return [...new Set(scopes)].slice(0, MOST_SCOPES).join(" ") || undefined;
}

export const addsScope = (had: string | undefined, needed: string | undefined): boolean =>
  joinScopes(had, needed) !== joinScopes(had);
