import { posix } from "node:path";
import querystring from "node:querystring";
import { getExtension } from "hono/utils/mime";

/** Those that the library lacks, or ends in a way that few programs know. */
const EXTENSIONS = new Map([
  ["audio/wav", "wav"],
  ["audio/x-wav", "wav"],
  ["application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"],
  ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"],
  ["application/vnd.openxmlformats-officedocument.presentationml.presentation", "pptx"],
]);

/** The last step of a URL's path, with its type's ending if it has none. */
export function fileNameFor(path: string, mimeType = ""): string {
  const name = querystring.unescape(posix.basename(path)) || "file";
  const extension = EXTENSIONS.get(mimeType) ?? getExtension(mimeType);
  return extension && !/\.[a-z]\w{0,4}$/i.test(name) ? `${name}.${extension}` : name;
}
