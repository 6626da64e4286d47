type LogMethod = (fields: object, message: string) => void;

/** The part of pino that Errand uses. What people or the model wrote is logged at `debug` only. */
export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}
