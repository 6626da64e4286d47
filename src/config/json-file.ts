import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { setupError } from "./problems.js";
import { readTextFile, refuseMisnamed } from "./text-file.js";

export interface Entry {
  key: string;
  /** The keys down to here, joined by dots. */
  path: string;
  node: Node;
}

export type Section = Map<string, Entry>;

export const pick = (section: Section, ...spellings: string[]): Entry | undefined =>
  spellings.map((key) => section.get(key)).find(Boolean);

const REFERENCE = /\$\{(?:(\w+):(?!-))?([\w.-]+?)(?::-([^}]*))?\}/g;

/** Reads values out of JSON with comments, and collects faults. These name a place, never a value. */
export class JsonFile {
  readonly problems = new Set<string>();
  readonly root: Entry | undefined;
  readonly #source: string;

  constructor(
    private readonly path: string,
    private readonly variables: NodeJS.ProcessEnv,
  ) {
    // Text copied from a web page is laid out with no-break spaces.
    this.#source = (readTextFile(path) ?? refuseMisnamed(path) ?? "")
      .replace(/\r\n?/g, "\n")
      .replace(/("(?:[^"\\\n]|\\.)*")|[\u00A0\uFEFF]/g, (_, string?: string) => string ?? " ");
    const errors: ParseError[] = [];
    const node = parseTree(this.#source, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors[0]) throw setupError([`${this.#placeOf(errors[0])}: ${this.#explain(errors[0])}`]);
    this.root = node && { key: "", path: "", node };
  }

  refuse({ path, node }: Entry, fault: string): undefined {
    this.problems.add(`${this.#placeOf(node)}: ${path || "the file"} ${fault}`);
  }

  /** A key whose value is null counts as absent. */
  section(entry: Entry | undefined): Section {
    const section: Section = new Map();
    if (entry && entry.node.type !== "object") this.refuse(entry, 'must be written as {"name": …}.');
    if (entry?.node.type !== "object") return section;
    for (const { children: [name, node] = [] } of entry.node.children ?? []) {
      if (!name || !node || node.type === "null") continue;
      const key = String(name.value).trim();
      const child = { key, path: entry.path ? `${entry.path}.${key}` : key, node };
      if (section.has(key)) this.refuse(child, "is there twice. Remove or rename one.");
      section.set(key, child);
    }
    return section;
  }

  /** `own` holds a program's variables, which it may fill in itself, as `mcp-remote` and shells do. */
  text(entry: Entry | undefined, own: NodeJS.ProcessEnv = {}): string | undefined {
    if (!entry) return undefined;
    const { type, value, offset, length } = entry.node;
    // As typed, since parsing rounds a long id.
    if (type === "number" || type === "boolean") return this.#source.slice(offset, offset + length);
    if (type !== "string") return this.refuse(entry, 'must be text in "quotes".');
    // "C:\new" is valid JSON, but not the path that was meant.
    if (/[\0\b\f]|^[a-z]:[\n\r\t]/i.test(value))
      return this.refuse(entry, "holds a control character. Write \\ as \\\\.");
    return this.#expand(entry, value, own);
  }

  list(entry: Entry | undefined, own?: NodeJS.ProcessEnv): string[] {
    if (entry && entry.node.type !== "array") this.refuse(entry, 'must be a list, such as ["a", "b"].');
    if (entry?.node.type !== "array") return [];
    return (entry.node.children ?? []).map((node) => this.text({ ...entry, node }, own) ?? "");
  }

  texts(entry: Entry | undefined): Record<string, string> {
    return Object.fromEntries([...this.section(entry)].map(([key, child]) => [key, this.text(child) ?? ""]));
  }

  flag(entry: Entry | undefined): boolean | undefined {
    const typed = this.text(entry)?.toLowerCase();
    if (!entry || typed === undefined) return undefined;
    return /^(true|false)$/.test(typed) ? typed === "true" : this.refuse(entry, "must be true or false.");
  }

  #expand(entry: Entry, text: string, own: NodeJS.ProcessEnv): string | undefined {
    let isWhole = true;
    const expanded = text.replace(REFERENCE, (typed, kind = "env", name: string, fallback?: string) => {
      const value = kind === "env" ? this.variables[name] || fallback : undefined;
      if (value !== undefined) return value;
      if (typed === `\${${name}}` && Object.hasOwn(own, name)) return typed;
      isWhole = false;
      const fault =
        kind === "env"
          ? `needs the variable ${name}, which is not set. Set it in .env.`
          : `uses \${${kind}:…}, which only an editor can fill in. Write \${NAME}, and set NAME in .env.`;
      return this.refuse(entry, fault) ?? "";
    });
    return isWhole ? expanded : undefined;
  }

  #placeOf({ offset }: { offset: number }): string {
    return `${this.path}:${this.#source.slice(0, offset).split("\n").length}`;
  }

  #explain({ error, offset }: ParseError): string {
    const code = printParseErrorCode(error);
    if (/^[“”‘’„']/.test(this.#source.slice(offset))) return 'JSON takes only straight "double quotes".';
    if (this.#source.startsWith("```", offset)) return "this is a Markdown fence. Remove the ``` lines.";
    if (/Escape|Unicode/.test(code)) return "a backslash starts an escape here. Write \\ as \\\\.";
    if (code === "CommaExpected") return "a comma is missing before this point.";
    if (code === "EndOfFileExpected") return "text follows the end. Put everything inside one pair of { }.";
    const fault = code.replace(/\B(?=[A-Z])/g, " ").toLowerCase();
    return `this is not JSON (${fault}). Check the quotes, commas and brackets up to here.`;
  }
}
