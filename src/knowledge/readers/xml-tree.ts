import { Parser } from "htmlparser2";
import { tooMuchText } from "./document.js";
import { type Attributes, localName, type Visitor } from "./workbook-parts.js";

const MAX_ELEMENTS = 2_000_000;

/** An element of an Office file. Names go without their prefixes. */
export class XmlElement {
  readonly children: XmlElement[] = [];
  text = "";
  /** Where it ends in the source, if it came from `parseXml`. */
  end = 0;

  constructor(
    readonly name: string,
    readonly attributes: Attributes = {},
  ) {}

  /** The first child of each name in turn. */
  at(...path: string[]): XmlElement | undefined {
    const [name, ...rest] = path;
    return name === undefined ? this : this.children.find((child) => child.name === name)?.at(...rest);
  }

  /** The outermost elements within it that have one of these names. */
  all(...names: string[]): XmlElement[] {
    return this.children.flatMap((child) => (names.includes(child.name) ? child : child.all(...names)));
  }

  /** An attribute such as `w:val`, whatever its prefix. */
  prefixed(name: string): string | undefined {
    return Object.entries(this.attributes).find(([key]) => key.endsWith(`:${name}`))?.[1];
  }
}

/** The root of what `visit` passes through. */
export function treeOf(visit: (visitor: Required<Visitor>) => void, position = () => 0): XmlElement {
  const top = new XmlElement("");
  const open = [top];
  let count = 0;
  visit({
    open(name, attributes) {
      if (++count > MAX_ELEMENTS) throw tooMuchText();
      const element = new XmlElement(name, attributes);
      open.at(-1)?.children.push(element);
      open.push(element);
    },
    close(_name, text) {
      const element = open.pop() ?? top;
      element.end = position();
      if (element.children.length === 0) element.text = text;
    },
  });
  return top.children[0] ?? top;
}

/** Elements and attributes, without the text. */
export function parseXml(source: string): XmlElement {
  let parser: Parser;
  return treeOf(
    ({ open, close }) => {
      parser = new Parser(
        {
          onopentag: (name, attributes) => open(localName(name), attributes),
          onclosetag: (name) => close(name, ""),
        },
        { xmlMode: true },
      );
      parser.end(source);
    },
    () => source.indexOf(">", parser.endIndex) + 1,
  );
}
