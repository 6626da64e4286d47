import { Unreadable } from "./document.js";

const OFFICE_97_SIGNATURE = "d0cf11e0";

/** Office keeps a locked file in the container that its old formats have. */
export function refuseOldOrLocked(bytes: Buffer, program: string, oldExtension: string): void {
  if (bytes.toString("hex", 0, 4) !== OFFICE_97_SIGNATURE) return;
  throw new Unreadable(
    bytes.includes("EncryptedPackage", 0, "utf16le")
      ? "is protected by a password. Save a copy without one."
      : `is in ${program}'s old .${oldExtension} format. Save it as .${oldExtension}x.`,
  );
}
