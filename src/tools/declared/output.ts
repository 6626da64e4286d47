import querystring from "node:querystring";

const KEPT_BYTES = 100_000;

/** Keeps the start of a stream. */
export class Capture {
  readonly #chunks: Buffer[] = [];
  #size = 0;

  get isCut(): boolean {
    return this.#size > KEPT_BYTES;
  }

  add(chunk: Buffer): void {
    if (!this.isCut) this.#chunks.push(chunk);
    this.#size += chunk.length;
  }

  /** The notice of a cut comes first, since the runner may shorten the text again. */
  text(mask: Mask, charset = "utf-8"): string {
    const text = decoderFor(charset).decode(Buffer.concat(this.#chunks).subarray(0, KEPT_BYTES));
    if (text.includes("\0")) return "(binary data, not shown)";
    if (!this.isCut) return mask.apply(text).trimEnd();
    return `(only the start of more than ${KEPT_BYTES} bytes)\n${mask.applyToCut(text)}`;
  }
}

function decoderFor(charset: string): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(charset);
  } catch {
    return new TextDecoder();
  }
}

/** Shorter values, such as `eu` or `1`, turn up in any text by chance. */
const SHORTEST_MASKED = 4;
/** Below this length a value is masked only as a whole word: `prod`, but not in `product`. */
const SHORTEST_INSIDE_A_WORD = 8;

/** Puts `${NAME}` wherever a server or a program repeats a variable's value. */
export class Mask {
  readonly #nameOf = new Map<string, string>();
  readonly #longestFirst: string[];
  readonly #pattern: RegExp;

  constructor(variables: Map<string, string>) {
    for (const [name, value] of variables) {
      const secrets = secretsIn(value).filter(({ length }) => length >= SHORTEST_MASKED);
      for (const spelling of secrets.flatMap(spellingsOf)) this.#nameOf.set(spelling, name);
    }
    this.#longestFirst = [...this.#nameOf.keys()].sort((a, b) => b.length - a.length);
    const alternatives = this.#longestFirst.map((spelling) => {
      const escaped = spelling.replace(/\W/g, "\\$&");
      return spelling.length < SHORTEST_INSIDE_A_WORD ? `(?<![a-zA-Z\\d])${escaped}(?![a-zA-Z\\d])` : escaped;
    });
    this.#pattern = new RegExp(alternatives.join("|") || "(?!)", "g");
  }

  apply(text: string): string {
    return text.replace(this.#pattern, (found) => `$\{${this.#nameOf.get(found)}}`);
  }

  /** Also drops the end, which may be the first half of a value. */
  applyToCut(text: string): string {
    const masked = this.apply(text);
    return masked.slice(0, Math.max(0, masked.length - (this.#longestFirst[0]?.length ?? 0)));
  }
}

/** The value, and the parts of it that come back on their own. */
function secretsIn(value: string): string[] {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  const pathAndQuery = url ? [url.pathname, ...url.searchParams.values()] : [];
  const longParts = pathAndQuery.filter(({ length }) => length >= SHORTEST_INSIDE_A_WORD);
  const passwords = url?.password ? [url.password, querystring.unescape(url.password)] : [];
  return [value, value.replace(/^(Bearer|Basic|Token) +/i, ""), ...passwords, ...longParts];
}

function spellingsOf(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  const inForm = String(new URLSearchParams({ "": secret })).slice(1);
  const inBasicHeader = Buffer.from(secret).toString("base64");
  return [secret, inJson, inJson.replaceAll("/", "\\/"), encodeURIComponent(secret), inForm, inBasicHeader];
}
