import type { JsonObject } from "../../ports/json.js";
import { asObjects, asText } from "../loose-json.js";

/** The pages that these items cite. Undefined if there was no search. */
export function webSourcesIn(items: JsonObject[]): string[] | undefined {
  const urls = items
    .flatMap(({ content }) => asObjects(content))
    .flatMap(({ annotations }) => asObjects(annotations))
    .flatMap(({ type, url }) => (type === "url_citation" ? asText(url) : []))
    .filter((url) => /^https?:\/\//i.test(url) && URL.canParse(url));
  return urls.length > 0 || items.some(({ type }) => type === "web_search_call") ? urls : undefined;
}

/** A Markdown list of the pages that these items cite and the text does not link. Empty if there is none. */
export function sourcesMissingFrom(text: string, items: JsonObject[]): string {
  const links = (webSourcesIn(items) ?? [])
    .filter((url) => !text.includes(url))
    .map((url) => `- <${new URL(url).href}>`);
  return links.length > 0 ? ["Sources:", ...new Set(links)].join("\n") : "";
}
