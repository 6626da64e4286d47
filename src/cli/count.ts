import { SetupError } from "../ports/errors.js";

export function readCount(flag: string, typed: string, most: number): number {
  if (/^[1-9]\d*$/.test(typed) && Number(typed) <= most) return Number(typed);
  throw new SetupError(`${flag} must be a whole number from 1 to ${most}, not "${typed}".`);
}
