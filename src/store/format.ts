import { SetupError } from "../ports/errors.js";
import { FORMAT_VERSION } from "../ports/store.js";

export function requireKnownFormat(found: number, where: string): void {
  if (found <= FORMAT_VERSION) return;
  throw new SetupError(
    `The data in ${where} has format version ${found}, and this Errand reads up to version ` +
      `${FORMAT_VERSION}. Upgrade Errand, or restore a backup made by this version.`,
  );
}
