import type { ContentBlock } from "@modelcontextprotocol/client";
import { fileNameFor } from "../results/file-names.js";
import { ToolFile } from "../results/tool-file.js";

/** Text alone, or text and the files that came with it. */
export type McpOutput = string | [string, ...ToolFile[]];

export function withFiles(text: string, content: ContentBlock[] = []): McpOutput {
  const names = new Set<string>();
  const files = content.flatMap((block) => {
    const binary = binaryIn(block);
    if (!binary?.base64) return [];
    const first = fileNameFor(binary.name, binary.mimeType);
    let name = first;
    for (let count = names.size + 1; names.has(name); count++)
      name = first.replace(/(\.\w+)?$/, `-${count}$&`);
    names.add(name);
    return new ToolFile(name, Buffer.from(binary.base64, "base64"), binary.mimeType);
  });
  return files.length > 0 ? [text, ...files] : text;
}

export function binaryIn(
  block: ContentBlock,
): { name: string; mimeType?: string; base64: string } | undefined {
  if (block.type === "image" || block.type === "audio") {
    return { name: block.type, mimeType: block.mimeType, base64: block.data };
  }
  if (block.type !== "resource" || !("blob" in block.resource)) return undefined;
  const { uri, mimeType, blob } = block.resource;
  return { name: uri.replace(/[?#].*/s, ""), mimeType, base64: blob };
}
