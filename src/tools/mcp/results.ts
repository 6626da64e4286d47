import type { CallToolResult, ContentBlock, ReadResourceResult } from "@modelcontextprotocol/client";
import { isObject, parseJson } from "../../ports/json.js";
import { markLongNumbers, unmarkNumbers } from "../../util/long-numbers.js";
import { plural } from "../../util/wording.js";
import { binaryIn } from "./files.js";

export function resultText({ content = [], structuredContent }: CallToolResult): string {
  const texts = content.map(blockText);
  if (structuredContent !== undefined && !repeats(structuredContent, content)) {
    const binaries = new Set<unknown>(content.flatMap((block) => binaryIn(block)?.base64 ?? []));
    texts.push(
      unmarkNumbers(
        JSON.stringify(structuredContent, (_key, value) => (binaries.has(value) ? "[binary]" : value)),
      ),
    );
  }
  return texts.join("\n\n");
}

export function resourceText(resource: ReadResourceResult["contents"][number]): string {
  return "text" in resource
    ? `[Resource ${resource.uri}]\n${resource.text}`
    : describeBinary(`Resource ${resource.uri}`, resource.mimeType, resource.blob);
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
      return describeBinary("Image", block.mimeType, block.data);
    case "audio":
      return describeBinary("Audio", block.mimeType, block.data);
    case "resource":
      return resourceText(block.resource);
    case "resource_link":
      return `[Link to resource ${block.uri}] ${block.description ?? block.name}`;
  }
}

function describeBinary(what: string, mimeType = "binary", base64: string): string {
  return `[${what}: ${mimeType}, ${plural(Buffer.byteLength(base64, "base64"), "byte")}]`;
}

/** Most servers send one value twice: as JSON in the text, or as the text or its blocks wrapped in an object. */
function repeats(structured: unknown, content: ContentBlock[]): boolean {
  const values = typeof structured === "object" && structured ? Object.values(structured) : [structured];
  const forms = [structured, ...(values.length === 1 ? values : [])].map((form) => JSON.stringify(form));
  const textsOf = (blocks: unknown[]): string =>
    JSON.stringify(blocks.map((block) => isObject(block) && block.text));
  const [only] = values;
  if (
    values.length === 1 &&
    Array.isArray(only) &&
    content.every(({ type }) => type === "text") &&
    content.length > 0 &&
    textsOf(only) === textsOf(content)
  )
    return true;
  return content.some(
    (block) =>
      block.type === "text" &&
      (forms.includes(JSON.stringify(block.text)) ||
        forms.includes(JSON.stringify(parseJson(markLongNumbers(block.text))))),
  );
}
