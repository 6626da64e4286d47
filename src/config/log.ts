import { type DestinationStream, destination, type LevelWithSilent, type Logger, pino } from "pino";
import type { Log } from "../ports/log.js";
import { Mask } from "../util/secrets.js";

export interface LogOptions {
  /** `info` by default. */
  level?: LevelWithSilent;
  /** Blanked wherever they appear in a line. A reload may add to this very list. */
  secrets: string[];
  /** Standard output by default, written at once so that an exit loses nothing. */
  destination?: DestinationStream;
}

const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

export const SILENT_LOG: Log = { debug() {}, info() {}, warn() {}, error() {} };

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

/** String by string, so that the line stays JSON whatever a secret looks like. */
function blanking(secrets: string[]): (line: string) => string {
  let masked = 0;
  let mask = new Mask([]);
  return (line) => {
    if (masked !== secrets.length) mask = new Mask(secrets.map((secret) => [secret, "[secret]"]));
    masked = secrets.length;
    return line.replace(JSON_STRING, (literal) => JSON.stringify(mask.apply(JSON.parse(literal))));
  };
}
