import type { Source } from "./ports/desk.js";
import { literal } from "./wording.js";

/** The model writes this if the passages that it got do not answer the question. */
export const NO_SOURCE = "[doc-none]";

const OWN_LIST =
  /\n[#*_ ]{0,6}(?:Sources?|References?)[*_:]{0,4} ?\n{1,2}((?:[ \t]*(?:\d+\.|[-*•]|\[\d+\]) [^\n]*\n?)+)$/i;
const MARKER = / ?\[(doc-\w{1,12}(?:[,; ]+doc-\w{1,12})*)\](?!\()/g;
/** The start of a marker, at the end of text that is still streaming. */
const UNFINISHED_MARKER = / ?\[(?:d|do|doc|doc-[\w,; -]{0,80})?$/;

/** Turns the model's markers into numbers. A marker for a passage that was never retrieved is dropped. */
function numberMarkers(text: string, sources: Source[]): { text: string; cited: Source[] } {
  const cited: Source[] = [];
  const numberOf = (source: Source): number =>
    cited.findIndex(({ label }) => label === source.label) + 1 || cited.push(source);
  const numbered = text.replace(MARKER, (_marker, ids: string) => {
    const known = ids.split(/[,; ]+/).flatMap((id) => sources.find((source) => source.id === id) ?? []);
    return known.length > 0 ? ` [${[...new Set(known.map(numberOf))].join(", ")}]` : "";
  });
  return { text: numbered, cited };
}

export function previewCitations(text: string, sources: Source[]): string {
  return sources.length > 0 ? numberMarkers(text.replace(UNFINISHED_MARKER, ""), sources).text : text;
}

/** The reply with its list of sources. Naming the file of a passage found in this turn cites it too. */
export function withSources(reply: string, sources: Source[], foundInTurn: string[] | undefined): string {
  const { text, cited } = numberMarkers(reply, sources);
  for (const source of (foundInTurn ?? []).flatMap(
    (id) => sources.find((candidate) => candidate.id === id) ?? [],
  )) {
    if (namesFile(text, source) && !cited.some(({ file }) => file === source.file)) cited.push(source);
  }
  const line = ({ label, url }: Source, index: number): string =>
    `${index + 1}. ${url ? `[${literal(label)}](${url.replace(/[()<>\s]/g, percentEncode)})` : literal(label)}`;
  const body = foundInTurn ? withoutOwnList(text.trimEnd(), cited) : text;
  return cited.length > 0 ? `${body}\n\nSources:\n${cited.map(line).join("\n")}` : body;
}

const namesFile = (text: string, { file }: Source): boolean =>
  text.includes(file.slice(file.lastIndexOf("/") + 1));

/** A list of sources that the model wrote itself must not pass for the checked one. */
function withoutOwnList(text: string, cited: Source[]): string {
  const list = OWN_LIST.exec(text);
  if (!list?.[1]) return text;
  const unchecked = list[1].split("\n").filter((line) => !cited.some((source) => namesFile(line, source)));
  const rest =
    unchecked.length > 0 ? `\n\nNot among the passages that I retrieved:\n${unchecked.join("\n")}` : "";
  return text.slice(0, list.index).trimEnd() + rest;
}

const percentEncode = (character: string): string =>
  [...Buffer.from(character)].map((byte) => `%${byte.toString(16).padStart(2, "0")}`).join("");
