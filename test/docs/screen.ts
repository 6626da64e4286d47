const oneLine = (text: string) => text.trim().replace(/\s+/g, " ");
const escaped = (text: string) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");

/** Whether a page shows this text. It may wrap lines as it likes, and a lone … stands for what it leaves out. */
export function shows(shown: string, real: string) {
  const pieces = shown.split(/(?<!\S)…(?!\S)/).map((piece) => escaped(oneLine(piece)));
  return new RegExp(`^${pieces.join(".+")}$`).test(oneLine(real));
}
