// Lengths are in UTF-16 units. Platforms and models refuse half of a surrogate pair, so no cut leaves one.

export function headOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** The whole characters that fit in that much UTF-8, well formed. */
export function headInBytes(text: string, maxBytes: number): string {
  const bytes = Buffer.alloc(maxBytes);
  return bytes.toString("utf8", 0, bytes.write(text.slice(0, maxBytes)));
}

/** Ends in an ellipsis if anything was cut. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${headOf(text, length - 1)}…`;
}

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

export const percentEncode = (character: string): string =>
  [...Buffer.from(character)].map((byte) => `%${byte.toString(16).padStart(2, "0")}`).join("");
