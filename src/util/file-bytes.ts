import type { TextFile } from "../ports/content.js";

export const bytesOf = ({ text, binary }: Pick<TextFile, "text" | "binary">): Buffer =>
  binary ? Buffer.from(binary.bytes.buffer, binary.bytes.byteOffset, binary.bytes.length) : Buffer.from(text);
