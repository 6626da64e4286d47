import { RefusedError } from "../../ports/errors.js";
import { TABLE_LIMITS } from "../table.js";

const TOKEN =
  /--.*|\/\*[\s\S]*?(?:\*\/|$)|'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|[\w$\u0080-\uffff]+|\S/g;

export const ONLY_SELECT = "Only one SELECT can run. Tables cannot be changed.";

/** The words of one SELECT, in lower case and without quotes. Every name that it uses is among them. */
export function wordsOf(sql: string): Set<string> {
  if (sql.length > TABLE_LIMITS.sqlCharacters)
    throw new RefusedError(`The query is over the limit of ${TABLE_LIMITS.sqlCharacters} characters.`);
  const tokens = (sql.match(TOKEN) ?? []).filter((token) => !/^(--|\/\*)/.test(token));
  while (tokens.at(-1) === ";") tokens.pop();
  // A pragma acts as soon as it is compiled, and libsql ignores a second statement without a word.
  if (!/^(select|with|values)$/i.test(tokens[0] ?? "") || tokens.includes(";") || sql.includes("\0")) {
    throw new RefusedError(ONLY_SELECT);
  }
  return new Set(tokens.map((token) => unquoted(token).toLowerCase()));
}

function unquoted(token: string): string {
  const [quote = ""] = token;
  return token.length > 1 && "'\"`[".includes(quote)
    ? token.slice(1, -1).replaceAll(quote + quote, quote)
    : token;
}
