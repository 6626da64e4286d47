import type { DomNode } from "html-to-text";

export function textOf({ type, data = "", children = [] }: DomNode): string {
  return type === "text" ? data : children.map(textOf).join("");
}

/** The outermost elements within `node` whose names match. */
export function inside({ children = [] }: DomNode, names: RegExp): DomNode[] {
  return children.flatMap((child) => (names.test(child.name ?? "") ? [child] : inside(child, names)));
}

/** How many of the elements around `node` have names that match. */
export function depthIn({ parent }: DomNode, names: RegExp): number {
  return parent ? Number(names.test(parent.name ?? "")) + depthIn(parent, names) : 0;
}
