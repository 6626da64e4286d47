import type { Source } from "./ports/desk.js";
import { literal } from "./wording.js";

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
export function withSources(reply: string, sources: Source[], foundInTurn: string[]): string {
  const { text, cited } = numberMarkers(reply, sources);
  for (const source of foundInTurn.flatMap((id) => sources.find((candidate) => candidate.id === id) ?? [])) {
    const isNamed = text.includes(source.file.slice(source.file.lastIndexOf("/") + 1));
    if (isNamed && !cited.some(({ file }) => file === source.file)) cited.push(source);
  }
  const line = ({ label, url }: Source, index: number): string =>
    `${index + 1}. ${url ? `[${literal(label)}](${url.replace(/[()<>\s]/g, percentEncode)})` : literal(label)}`;
  return cited.length > 0 ? `${text}\n\nSources:\n${cited.map(line).join("\n")}` : text;
}

const percentEncode = (character: string): string =>
  [...Buffer.from(character)].map((byte) => `%${byte.toString(16).padStart(2, "0")}`).join("");
