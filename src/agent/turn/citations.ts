import type { Source } from "../../ports/working-set.js";
import { blankCode, mapMarkdown } from "../../util/markdown/regions.js";
import { percentEncode } from "../../util/text.js";
import { literal } from "../../util/wording.js";

/** The model writes this if the passages that it got do not answer the question. */
const NO_SOURCE = / ?[[【]doc[-\u2011]none[\]】]/g;

/** Each item takes its whole line, or a failing match would try every way to split it at a dash. */
const OWN_LIST =
  /\n[#*_ ]{0,6}(?:Sources?|References?)[*_:]{0,4} ?\n{1,2}((?:[ \t]*(?:(?:\d+\.|[-*•]|\[\d+\]) |[[【]doc)[^\n]*(?:\n|$))+)/gi;
/** Some models write their own brackets or a non-breaking hyphen, or make the marker a link. */
const MARKER =
  / ?[[【](doc[-\u2011]\w{1,12}(?:[,; ]+doc[-\u2011]\w{1,12})*)[\]】](\([^\s)]{0,2000}(?:\)|$))?/g;
/** The start of a marker, at the end of text that is still streaming. */
const UNFINISHED_MARKER = / ?[[【](?:d|do|doc|doc[-\u2011][\w,; \u2011-]{0,80})?$/;

/** Turns the model's markers into numbers. Code, and whatever only looks like a marker, stay as written. */
function numberMarkers(
  text: string,
  sources: Source[],
  cited: Source[] = [],
): { text: string; cited: Source[] } {
  const numberOf = (source: Source): number =>
    cited.findIndex(({ label }) => label === source.label) + 1 || cited.push(source);
  const replace = (marker: string, listed: string): string => {
    const ids = listed.replaceAll("\u2011", "-").split(/[,; ]+/);
    const known = ids.flatMap((id) => sources.find((source) => source.id === id) ?? []);
    return known.length > 0 ? ` [${[...new Set(known.map(numberOf))].join(", ")}]` : marker;
  };
  if (sources.length === 0) return { text, cited };
  return { text: mapMarkdown(text, { prose: (prose) => prose.replace(MARKER, replace) }), cited };
}

const withoutNoSource = (text: string): string =>
  mapMarkdown(text, { prose: (prose) => prose.replace(NO_SOURCE, "") });

export const saysNoSource = (text: string): boolean => withoutNoSource(text) !== text;

export function previewCitations(text: string, sources: Source[], foundInTurn: string[] | undefined): string {
  if (sources.length === 0 && !foundInTurn) return text;
  return numberMarkers(withoutNoSource(text.replace(UNFINISHED_MARKER, "")), sources).text;
}

/** The reply with its list of sources. Naming the file of a passage found in this turn cites it too. */
export function withSources(written: string, sources: Source[], foundInTurn: string[] | undefined): string {
  const reply = foundInTurn || sources.length > 0 ? withoutNoSource(written) : written;
  const { text, cited } = numberMarkers(reply, sources);
  for (const source of (foundInTurn ?? []).flatMap(
    (id) => sources.find((candidate) => candidate.id === id) ?? [],
  )) {
    if (namesFile(text, source) && !cited.some(({ file }) => file === source.file)) cited.push(source);
  }
  const line = ({ label, url }: Source, index: number): string =>
    `${index + 1}. ${url ? `[${literal(label)}](${url.replace(/[()<>\s]/g, percentEncode)})` : literal(label)}`;
  const body = foundInTurn
    ? numberMarkers(withoutOwnList(reply, cited, sources), sources, cited).text.trimEnd()
    : text;
  return cited.length > 0 ? `${body}\n\nSources:\n${cited.map(line).join("\n")}` : body;
}

/** As a whole name: "old-faq.md" does not name faq.md. */
function namesFile(text: string, { file }: Source): boolean {
  const around = text.split(file.slice(file.lastIndexOf("/") + 1));
  return around
    .slice(1)
    .some((after, index) => !/^[a-z\d]/i.test(after) && !/[a-z\d][_-]?$/i.test(around[index] ?? ""));
}

/** A list of sources that the model wrote itself must not pass for the checked one. */
function withoutOwnList(reply: string, cited: Source[], sources: Source[]): string {
  const list = [...reply.matchAll(OWN_LIST)].at(-1);
  if (!list?.[1] || blankCode(reply)[list.index + 1] !== reply[list.index + 1]) return reply;
  const closing = reply.slice(list.index + list[0].length).trim();
  // With more than a closing line after it, the list is part of the answer.
  if (closing.includes("\n")) return reply;
  const unchecked = list[1].split("\n").filter((line) => {
    const marked = numberMarkers(line, sources);
    const isChecked = marked.cited.length > 0 || cited.some((source) => namesFile(line, source));
    return !isChecked && /\p{L}/u.test(marked.text);
  });
  const rest = unchecked.length > 0 && `Not among the passages that I retrieved:\n${unchecked.join("\n")}`;
  return [reply.slice(0, list.index).trimEnd(), rest, closing].filter(Boolean).join("\n\n");
}
