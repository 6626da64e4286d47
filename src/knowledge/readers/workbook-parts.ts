import { posix } from "node:path";
import { unzipSync } from "fflate";
import { Parser } from "htmlparser2";
import { Unreadable } from "./document.js";
import { refuseOldOrLocked } from "./office.js";

const MAX_XML_BYTES = 200 * 2 ** 20;
const CHUNK_BYTES = 2 ** 16;

export type Attributes = Record<string, string | undefined>;

/** Elements go by their names without a prefix. `close` gets the text since the last opening tag. */
export interface Visitor {
  open?(name: string, attributes: Attributes): void;
  close?(name: string, text: string): void;
}

/** The XML files in an XLSX file. */
export class WorkbookParts {
  readonly #parts = new Map<string, Uint8Array>();

  /** Each part is unpacked into its declared size, so a false size gains no memory. */
  constructor(bytes: Buffer) {
    refuseOldOrLocked(bytes, "Excel", "xls");
    let unpacked = 0;
    const wanted = ({ name }: { name: string }): boolean => /\.(xml|rels)$/i.test(name);
    // A first pass, so that a bomb is refused before any of it is unpacked.
    unzipSync(bytes, {
      filter(file) {
        if (wanted(file)) unpacked += Math.max(file.size, file.originalSize);
        return false;
      },
    });
    if (unpacked > MAX_XML_BYTES) {
      throw new Unreadable(
        `unpacks to more than ${MAX_XML_BYTES / 2 ** 20} MB: it is too large, or a zip bomb.`,
      );
    }
    for (const [name, part] of Object.entries(unzipSync(bytes, { filter: wanted }))) {
      this.#parts.set(name.replaceAll("\\", "/").toLowerCase(), part);
    }
  }

  /** The parts that this one refers to. With no path, those of the file itself. */
  linksOf(path = ""): { id: string; type: string; path: string }[] {
    const { dir, base } = posix.parse(path);
    return this.elements(posix.join(dir, "_rels", `${base}.rels`), "Relationship").map(
      ({ Id = "", Type = "", Target = "" }) => ({
        id: Id,
        type: posix.basename(Type),
        path: posix.resolve("/", dir, Target).slice(1),
      }),
    );
  }

  elements(path: string, wanted: string): Attributes[] {
    const found: Attributes[] = [];
    this.visit(path, { open: (name, attributes) => name === wanted && found.push(attributes) });
    return found;
  }

  visit(path: string, { open, close }: Visitor): void {
    const part = this.#parts.get(path.toLowerCase());
    if (!part) throw new Error(`${path} is missing.`);
    let text = "";
    let hasEnded = false;
    const parser = new Parser(
      {
        onopentag(name, attributes) {
          text = "";
          open?.(localName(name), attributes);
        },
        ontext(piece) {
          text += piece;
        },
        onclosetag(name) {
          if (hasEnded) throw new Error(`${path} is cut short.`);
          close?.(localName(name), text);
        },
      },
      { xmlMode: true },
    );
    const decoder = new TextDecoder();
    for (let at = 0; at < part.length; at += CHUNK_BYTES) {
      parser.write(decoder.decode(part.subarray(at, at + CHUNK_BYTES), { stream: true }));
    }
    hasEnded = true;
    parser.end();
  }
}

export const localName = (name: string): string => name.slice(name.indexOf(":") + 1);
