import { type Document, isMap, isPair, isScalar, type Scalar, visit } from "yaml";
import { HOW_TO_FIND_A_PERSON } from "./ids.js";

export interface Mistake {
  offset: number;
  message: string;
}

const CURLY_QUOTES = 'Replace the curly quotes with straight ones (").';
const HASH = 'An unquoted # starts a comment: leave the # out, or put the value in "quotes".';
/** Left empty by a #, each of these would allow more than was written. */
const GUARD_KEYS = /^(channels?|approval|approvers|admins|people|servers)$/;
/** A value that an argument is to equal, as opposed to a bound. */
const IN_CONDITION = /^tools\.[^.]+\.approval\.when\..+(?<!\.(gt|lt)e?)$/;
const IN_CARD_TEMPLATE = /^(tools|webhooks)\.[^.]+\.(title$|key$|(preview|undo)\.args\.)/;
const CUT_SHORT = 'An unquoted # starts a comment and cuts the text short: put it in "quotes".';
const CHANNEL_KEYS = "instructions|model|tools|replies|facts|expert|listen|app|match|rateLimit";

/** What a line that does not parse most likely needs, first match first. */
const FIXES: [line: RegExp, fix: string][] = [
  [/^ *\t/, "Indent with spaces instead of tabs."],
  [/(^|[\s[{,])[“”‘’„]/, CURLY_QUOTES],
  [/^\s*```/, "Remove this line, which is a Markdown code fence."],
  [/^(---|\.\.\.)/, "Remove this line."],
  [/[[{,]\s*#\S/, HASH],
  [/([[,:-]\s*)@/, `Write people as ids, and put other text in "quotes". ${HOW_TO_FIND_A_PERSON}.`],
  [/(^|[\s[{,])\*/, 'Put a name or text that starts with * in "quotes".'],
  [/\{.*\d,\d{3}/, "Write numbers without commas."],
  [/\$\{|\{[\w.-]+\}/, 'Put text that holds braces in "quotes".'],
  [/\bpattern: *["[]|"[^"]*\\/, "Put a pattern, or text with a backslash, in 'single quotes'."],
  [/^[^{]*: .*:( |$)/, 'Put text that holds a colon in "quotes", and each key on its own line.'],
];

export function explainSyntaxError(parserMessage: string, line = ""): string {
  const usualFix = parserMessage.includes("must be unique")
    ? "Merge this entry with the earlier one."
    : "Check the indentation, quotes and brackets here and on the line above.";
  const fix = FIXES.find(([pattern]) => pattern.test(line))?.[1] ?? usualFix;
  return `${parserMessage}. ${fix}`;
}

/** Finds valid YAML that says something else than its author meant, and would pass unnoticed. */
export function findMisreadings(document: Document, text: string, prose: RegExp): Mistake[] {
  const mistakes: Mistake[] = [];
  const scalars: Scalar[] = [];
  visit(document, {
    Scalar(role, scalar, ancestors) {
      scalars.push(scalar);
      if (scalar.type !== "PLAIN") return;
      const key = String(ancestors.findLast(isPair)?.key);
      const isCompared = role !== "key" && IN_CONDITION.test(keysTo(ancestors));
      const isProse = role !== "key" && prose.test(keysTo(ancestors));
      const isTemplate = role !== "key" && IN_CARD_TEMPLATE.test(keysTo(ancestors));
      const fix =
        (isTemplate ? lostPlaceholder(scalar, text) : undefined) ??
        misreading(scalar, role === "key" ? "" : key, text, isProse) ??
        (isCompared ? ambiguity(scalar) : undefined);
      if (fix) mistakes.push({ offset: scalar.range?.[0] ?? 0, message: `${key} is misread. ${fix}` });
    },
  });
  const isInScalar = ({ offset }: Mistake): boolean =>
    scalars.some(({ range }) => range && range[0] <= offset && offset < range[1]);
  return [...mistakes, ...hashedChannels(document, text).filter((mistake) => !isInScalar(mistake))];
}

function misreading(
  { value, source = "", range }: Scalar,
  key: string,
  text: string,
  isProse: boolean,
): string | undefined {
  const endsAtHash = /^ *#[^\s#]/.test(text.slice(range?.[1]));
  if (isProse) return endsAtHash ? CUT_SHORT : undefined;
  if (/^[“”‘’„]/.test(source)) return CURLY_QUOTES;
  return endsAtHash && value === null && GUARD_KEYS.test(key) ? HASH : undefined;
}

/** In `Refund #{order}` and `Refund order # {order}`, the rest of the line is no comment. */
function lostPlaceholder({ range }: Scalar, text: string): string | undefined {
  return /^ *#([^\s#]| +\{[\w.-]+\})/.test(text.slice(range?.[1])) ? CUT_SHORT : undefined;
}

/** Versions and phone numbers look like numbers, and as numbers would no longer equal their argument. */
function ambiguity({ value, source = "" }: Scalar): string | undefined {
  return /^(\+\d+|\d+\.\d*0)$/.test(source)
    ? `Write ${value} for the number, or "${source}" in quotes for the text.`
    : undefined;
}

export function keysTo(ancestors: readonly unknown[]): string {
  return ancestors
    .filter(isPair)
    .map(({ key }) => String(key))
    .join(".");
}

/** `#support: …` under `channels` is a comment, so the channel would lose its settings. */
function hashedChannels({ contents }: Document, text: string): Mistake[] {
  if (!isMap(contents)) return [];
  const keys = contents.items.map(({ key }) => key).filter(isScalar);
  const index = keys.findIndex(({ value }) => value === "channels");
  const start = keys[index]?.range?.[0];
  if (start === undefined) return [];
  const lines = text.slice(start, keys[index + 1]?.range?.[0]);
  return [...lines.matchAll(new RegExp(`^ +#(?!(?:${CHANNEL_KEYS}):)([^\\s#:]+):`, "gm"))].map((match) => ({
    offset: start + match.index,
    message: `channels.#${match[1]} is read as a comment. Leave the # out; or, if it is a comment, put a space after the #.`,
  }));
}
