import { SetupError } from "../ports/errors.js";

/** One error for all that is wrong, so that the operator fixes it in one go. */
export function setupError(problems: string[]): SetupError {
  if (problems.length === 1) return new SetupError(problems[0]);
  return new SetupError([`${problems.length} things need fixing:`, ...problems].join("\n- "));
}
