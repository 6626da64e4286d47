import { SetupError } from "../../ports/errors.js";

/** Part of a bot would pass for the whole, with cards whose claims or history are missing. */
export function unfinishedImport(where: string): SetupError {
  return new SetupError(
    `An import into ${where} has not finished, so only part of the data is there. ` +
      "Wait for it, or if it was interrupted, run `errand import FILE` again.",
  );
}
