import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { SetupError } from "../ports/errors.js";
import { isObject } from "../ports/json.js";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** A value that only a holder of its key can read. */
interface Sealed {
  /** The key's id, a dot, then the nonce, the text and the tag in Base64. */
  sealed: string;
}

export const isSealed = (value: unknown): value is Sealed =>
  isObject(value) && typeof value.sealed === "string";

export class MissingKey extends SetupError {
  constructor() {
    super(
      "Something stored is encrypted with a key that is not in ERRAND_SECRET_KEY. Put that key back, after the new one and a comma.",
    );
  }
}

/** Seals with the first secret and opens with any, so that a key can be rotated. */
export class Keyring {
  readonly #keys: { id: string; key: Buffer }[];

  constructor(secrets: [string, ...string[]]) {
    const derive = (secret: string, use: string, bytes: number): Buffer =>
      Buffer.from(hkdfSync("sha256", secret, "errand", use, bytes));
    this.#keys = secrets.map((secret) => ({
      id: derive(secret, "id", 4).toString("hex"),
      key: derive(secret, "seal", 32),
    }));
  }

  /** `name` says where it is kept. Moved to any other, such as another person's, it does not open. */
  seal(value: unknown, name: string): Sealed {
    const [first] = this.#keys;
    if (!first) throw new MissingKey();
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, first.key, nonce).setAAD(Buffer.from(name));
    const parts = [nonce, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()];
    return { sealed: `${first.id}.${Buffer.concat(parts).toString("base64")}` };
  }

  open({ sealed }: Sealed, name: string): unknown {
    const [id, text = ""] = sealed.split(".");
    const key = this.#keys.find((each) => each.id === id)?.key;
    if (!key) throw new MissingKey();
    const bytes = Buffer.from(text, "base64");
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(Buffer.from(name)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return JSON.parse(
      Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString(),
    );
  }

  canOpen({ sealed }: Sealed): boolean {
    return this.#keys.some(({ id }) => sealed.startsWith(`${id}.`));
  }

  /** False for what should be sealed again before an older key is dropped. */
  isCurrent({ sealed }: Sealed): boolean {
    return sealed.startsWith(`${this.#keys[0]?.id}.`);
  }
}
