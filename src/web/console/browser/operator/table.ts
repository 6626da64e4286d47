import { type Child, el, keyedList } from "../dom.js";

/**
 * Gives a function that shows rows in one lasting table, or `empty` if there are none, above a footer.
 * On a phone each row is stacked, and its cells are labelled from `data-label`.
 */
export function table<Row>(
  keyOf: (row: Row) => string,
  columns: Record<string, (row: Row) => Child>,
  empty: HTMLElement = el("div"),
): (rows: Row[], footer?: HTMLElement) => HTMLElement {
  const titles = Object.keys(columns).map((title) => el("th", { scope: "col" }, title));
  const body = el("tbody");
  const records = el(
    "div",
    { class: "panel records" },
    el("table", {}, el("thead", {}, el("tr", {}, titles)), body),
  );
  const element = el("div", { class: "stack" }, records, empty);
  const showRows = keyedList(body, keyOf, (row) => {
    const cells = Object.entries(columns).map(([title, cell]) =>
      el("td", { "data-label": title }, el("div", {}, cell(row))),
    );
    return el("tr", {}, cells);
  });
  return (rows, footer) => {
    showRows(rows);
    records.hidden = rows.length === 0;
    empty.hidden = rows.length > 0;
    if (footer && footer.parentNode !== element) element.append(footer);
    return element;
  };
}
