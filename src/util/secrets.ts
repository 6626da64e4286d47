import querystring from "node:querystring";

/** Shorter parts of a value turn up in any text by chance. */
const SHORTEST_PART = 4;
const SHORTEST_URL_PART = 8;
const WORD_CHARACTER = /[a-z\d]/i;

/** Puts a label wherever a text repeats a secret: plainly, in Base64, or escaped for JSON or a URL. */
export class Mask {
  readonly #labels = new Map<string, string>();

  /** A spelling shorter than `wholeWordsBelow` is masked only as a word: `prod`, but not in `product`. */
  constructor(
    secrets: [value: string, label: string][],
    private readonly wholeWordsBelow = 0,
  ) {
    for (const [value, label] of secrets) {
      if (!value) continue;
      for (const spelling of [value, ...partsOf(value)].flatMap(spellingsOf))
        this.#labels.set(spelling, label);
    }
  }

  /** `isCut` also drops the end, which may be the first half of a secret, and `startsCut` the start. */
  apply(text: string, isCut = false, startsCut = false): string {
    const longest = Math.max(0, ...[...this.#labels.keys()].map(({ length }) => length));
    let [masked, next] = ["", startsCut ? longest : 0];
    for (const { start, end, label } of this.#find(text)) {
      // Secrets that overlap go under one label, so that no piece of either is left.
      if (start >= next) masked += text.slice(next, start) + label;
      next = Math.max(next, end);
    }
    return masked + text.slice(next, Math.max(0, text.length - (isCut ? longest : 0)));
  }

  isIn(bytes: Buffer): boolean {
    const found = [...this.#labels.keys()].some((spelling) => bytes.includes(spelling));
    return found && this.#find(bytes.toString()).length > 0;
  }

  #find(text: string): { start: number; end: number; label: string }[] {
    const found = [];
    for (const [spelling, label] of this.#labels) {
      for (let start = text.indexOf(spelling); start !== -1; start = text.indexOf(spelling, start + 1)) {
        const end = start + spelling.length;
        const isInWord = WORD_CHARACTER.test(text.charAt(start - 1) + text.charAt(end));
        if (!isInWord || spelling.length >= this.wholeWordsBelow) found.push({ start, end, label });
      }
    }
    return found.sort((a, b) => a.start - b.start || b.end - a.end);
  }
}

export function blankSecrets(text: string, secrets: string[], label = "[secret]"): string {
  return new Mask(secrets.map((secret) => [secret, label])).apply(text);
}

/** What comes back without the rest of the value: a header's token, or a URL's password, path or query. */
function partsOf(value: string): string[] {
  const url = URL.parse(value);
  const pathAndQuery = url ? [url.pathname, ...url.searchParams.values()] : [];
  return [
    value.replace(/^(.*\b(Bearer|Basic)|Token) +/i, ""),
    ...(url ? [url.password, querystring.unescape(url.password)] : []),
    ...pathAndQuery.filter(({ length }) => length >= SHORTEST_URL_PART),
  ].filter(({ length }) => length >= SHORTEST_PART);
}

function spellingsOf(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  const inForm = String(new URLSearchParams({ "": secret })).slice(1);
  const inBasicHeader = Buffer.from(secret).toString("base64");
  return [secret, inJson, inJson.replaceAll("/", "\\/"), encodeURIComponent(secret), inForm, inBasicHeader];
}
