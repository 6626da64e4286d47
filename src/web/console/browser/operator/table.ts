import { type Child, el, keyedList } from "../dom.js";

/**
 * Gives a function that shows rows in one lasting table, or `empty` if there are none.
 * On a phone each row is stacked, and its cells are labelled from `data-label`.
 */
export function table<Row>(
  keyOf: (row: Row) => string,
  columns: Record<string, (row: Row) => Child>,
  empty: HTMLElement,
): (rows: Row[]) => HTMLElement {
  const titles = Object.keys(columns).map((title) => el("th", { scope: "col" }, title));
  const body = el("tbody");
  const element = el(
    "div",
    { class: "panel records" },
    el("table", {}, el("thead", {}, el("tr", {}, titles)), body),
  );
  const showRows = keyedList(body, keyOf, (row) => {
    const cells = Object.entries(columns).map(([title, cell]) =>
      el("td", { "data-label": title }, el("div", {}, cell(row))),
    );
    return el("tr", {}, cells);
  });
  return (rows) => {
    showRows(rows);
    return rows.length > 0 ? element : empty;
  };
}
