import { expect, it } from "vitest";
import { readDocument, toText } from "../../../src/knowledge/readers/index.js";

const textOf = async (name: string, text: string) => toText(await readDocument(name, Buffer.from(text)));
const BASE64 = Buffer.from(Array.from({ length: 3001 }, (_, n) => n * 7)).toString("base64");
const WRAPPED = BASE64.replace(/.{76}/g, "$&\n");
const URI = `data:image/png;base64,${BASE64}`;

it.each([
  ["a.md", `See ![the map](${URI} "Map") here`, "See the map here"],
  ["a.md", `See ![map](data:image/png;base64,${WRAPPED}) here`, "See map here"],
  ["a.md", `![][image1]\n\n[image1]: <${URI}>`, "![][image1]"],
  ["a.md", `<img src="${URI}" alt="Map">`, '<img src="data:…" alt="Map">'],
  ["a.md", "![Logo](data:image/svg+xml,%3Csvg%20d='M0'%3E)", "Logo"],
  ["a.md", 'Hi\n\n<svg width="1">\n<path d="M0 0"/>\n</svg>\n<style>p {}</style>', "Hi"],
  ["a.html", `<img alt="Map" src="${URI}"><a href="${URI}">Get</a><p>${URI}`, "Map Get\n\ndata:…"],
  ["a.csv", `item,photo\nTea,"${URI}"`, "item: Tea | photo: data:…"],
  ["a.json", `{"file":"${BASE64}"}`, '{"file":"[encoded data]"}'],
  ["a.txt", `Attached:\n${WRAPPED}\nRegards`, "Attached:\n[encoded data]\nRegards"],
])("leaves encoded data out of %s (%#)", async (name, text, expected) => {
  expect(await textOf(name, text)).toBe(expected);
});

it.each([
  "Write data:image/png;base64,iVBOR... in the field",
  `ssh-rsa ${BASE64.slice(0, 540)} ann`,
  `${"0123456789abcdef".repeat(4)}\n`.repeat(40).trim(),
  "```html\n<script>start()</script>\n```\n\nUse `<style>` and `</style>`.",
])("keeps what someone may look for (%#)", async (text) => {
  expect(await textOf("a.md", text)).toBe(text);
});

it("takes a picture of megabytes", async () => {
  const long = BASE64.slice(0, 4000).repeat(3000);
  expect(await textOf("a.txt", `![Map](data:image/png;base64,${long}) ${long}`)).toBe("Map [encoded data]");
});
