const SAMPLE_CHARACTERS = 20_000;
const SAMPLE_LINES = 20;
const LONGEST_NAME = 60;

/** The CSV or TSV in a tool's result: a line of names, and lines with as many fields. Prose has a space after its commas. */
export function delimitedIn(result: string): string | undefined {
  const text = result.replace(/^HTTP \d{3}.*\n/, "");
  if (/^\s*[[{<]/.test(text)) return undefined;
  const lines = text
    .slice(0, SAMPLE_CHARACTERS)
    .replace(/"[^"]*("|$)/g, "q")
    .trimEnd()
    .split(/\r?\n/);
  if (text.length > SAMPLE_CHARACTERS) lines.pop();
  const [header = "", ...rows] = lines.slice(0, SAMPLE_LINES);
  const fits = (delimiter: string): boolean => {
    const names = header.split(delimiter);
    return (
      names.length > 1 &&
      names.every((name) => name.length <= LONGEST_NAME && !/^ |^[\d.]{1,3}$/.test(name)) &&
      rows.every((row) => row.split(delimiter).length === names.length)
    );
  };
  return rows.length > 0 && [",", ";", "\t"].some(fits) ? text : undefined;
}
