import { type DestinationStream, destination, type LevelWithSilent, type Logger, pino } from "pino";

export interface LogOptions {
  /** `info` by default. */
  level?: LevelWithSilent;
  /** Blanked wherever they appear in a line. */
  secrets: string[];
  /** Standard output by default, written at once so that an exit loses nothing. */
  destination?: DestinationStream;
}

const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

export function createLog(options: LogOptions): Logger {
  return pino(
    {
      level: options.level ?? "info",
      serializers: { err: describeError },
      hooks: { streamWrite: blanking(options.secrets) },
    },
    options.destination ?? destination({ dest: 1, sync: true }),
  );
}

/** SDK errors also carry the request's body and headers, which hold tokens and what people wrote. */
function describeError(error: unknown): object {
  if (typeof error !== "object" || error === null) return { message: String(error) };
  const { name, code, message, stack } = error as NodeJS.ErrnoException;
  return { name, code, message, stack };
}

export function blankSecrets(text: string, secrets: string[]): string {
  return JSON.parse(blanking(secrets)(JSON.stringify(text)));
}

/** Takes and gives JSON. */
function blanking(secrets: string[]): (line: string) => string {
  const spellings = secrets
    .filter(Boolean)
    .flatMap((secret) => [secret, escapeAsJson(secret), encodeURIComponent(secret)]);
  // Longest first, so that a secret which holds another is blanked whole.
  const forms = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  const formsInLine = forms.map(escapeAsJson);
  const blank = (text: string): string =>
    forms.reduce((rest, form) => rest.replaceAll(form, "[secret]"), text);

  // String by string, so that the line stays JSON whatever a secret looks like.
  return (line) =>
    formsInLine.some((form) => line.includes(form))
      ? line.replace(JSON_STRING, (literal) => JSON.stringify(blank(JSON.parse(literal))))
      : line;
}

function escapeAsJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}
