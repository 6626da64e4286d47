export type Child = Node | string | false | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;

/**
 * Builds an element. A string child is always text: nothing in the console parses HTML.
 * An attribute such as `onclick` takes a listener, and one that is false or undefined is left out.
 */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return fill(element, ...children);
}

export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  parent.replaceChildren(...flatten(children));
  return parent;
}

export function flatten(child: Child): (Node | string)[] {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * Keeps a container's children in step with a list. An item that has not changed keeps its element,
 * and with it the focus, the selection and any half-typed form.
 */
export function keyedList<Item>(
  container: Element,
  keyOf: (item: Item) => string,
  render: (item: Item) => Element,
): (items: Item[]) => void {
  let shown = new Map<string, { json: string; element: Element }>();
  return (items) => {
    const next: typeof shown = new Map();
    for (const item of items) {
      const json = JSON.stringify(item);
      const before = shown.get(keyOf(item));
      next.set(keyOf(item), before?.json === json ? before : { json, element: render(item) });
    }
    for (const [key, { element }] of shown) if (next.get(key)?.element !== element) element.remove();
    let position = container.firstElementChild;
    for (const { element } of next.values()) {
      if (element === position) position = element.nextElementSibling;
      else container.insertBefore(element, position);
    }
    shown = next;
  };
}
