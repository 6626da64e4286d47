/** `*` matches any run of characters; all else is literal. */
export function matchesGlob(glob: string, name: string): boolean {
  if (!glob.includes("*")) return glob === name;
  const literals = glob.split("*").map((part) => part.replace(/\W/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`).test(name);
}

/** Merges every entry that matches. For each key, the most specific entry that sets it wins. */
export function mergeMatching<Entry extends object>(
  entries: Map<string, Entry>,
  name: string,
): Partial<Entry> {
  const specificity = (glob: string): number => (glob === name ? 1000 : glob.replaceAll("*", "").length);
  return mergeDefined(
    [...entries]
      .filter(([glob]) => matchesGlob(glob, name))
      .sort(([a], [b]) => specificity(a) - specificity(b))
      .map(([, entry]) => entry),
  );
}

export function mergeDefined<Entry extends object>(entries: (Entry | undefined)[]): Partial<Entry> {
  const pairs = entries.flatMap((entry) => Object.entries(entry ?? {}));
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined)) as Partial<Entry>;
}
