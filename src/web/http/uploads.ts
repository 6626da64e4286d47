import { Busboy, type BusboyInstance } from "@fastify/busboy";
import type { Context } from "hono";
import { LIMITS, tooLargeUpload, type Upload } from "../../agent/index.js";
import { oneLine } from "../../util/text.js";
import { ApiError } from "./errors.js";

const MAX_FORM_MB = 50;
const MAX_FIELD_KB = 256;
const MAX_FIELDS = 10;
const MAX_NAME_LENGTH = 255;

interface Form {
  fields: Record<string, string>;
  uploads: Upload[];
}

/** By its boundary, since JSON is read whatever its Content-Type. */
export const isForm = ({ req }: Context): boolean =>
  /^multipart\/form-data\s*;.*boundary=/i.test(req.header("content-type") ?? "");

/** Stops reading at the first limit that the form passes. */
export async function readForm({ req }: Context): Promise<Form> {
  const checkSize = (bytes: number): void => {
    if (bytes > MAX_FORM_MB * 1_000_000)
      throw new ApiError(
        "too_large",
        `The body is over the limit of ${MAX_FORM_MB} MB. Send fewer files at once.`,
      );
  };
  checkSize(Number(req.header("content-length")));
  const parser = openParser(req.header("content-type") ?? "");
  const form = collect(parser);
  let isSettled = false;
  const settled = Promise.allSettled([form]).then(() => {
    isSettled = true;
  });
  let bytes = 0;
  for await (const chunk of req.raw.body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    checkSize(bytes);
    await Promise.race([settled, new Promise((resolve) => parser.write(chunk, resolve))]);
    if (isSettled) return form;
  }
  parser.end();
  return form;
}

const malformed = (): ApiError =>
  new ApiError("invalid_request", "The body is not valid multipart/form-data.");

function openParser(contentType: string): BusboyInstance {
  try {
    return new Busboy({
      headers: { "content-type": contentType },
      limits: {
        files: LIMITS.attachmentsPerMessage,
        fileSize: LIMITS.attachmentBytes,
        fields: MAX_FIELDS,
        fieldSize: MAX_FIELD_KB * 1024,
      },
    });
  } catch {
    throw malformed();
  }
}

function collect(parser: BusboyInstance): Promise<Form> {
  const fields = new Map<string, string>();
  const uploads: Upload[] = [];
  return new Promise((resolve, reject) => {
    const refuse = (code: ApiError["code"], message: string): void => reject(new ApiError(code, message));
    parser.on("field", (name, value, _isNameCut, isCut) => {
      if (isCut) refuse("too_large", `${name} is over the limit of ${MAX_FIELD_KB} KB.`);
      if (name === "files")
        refuse("invalid_request", "files must be a file with a name, as in curl -F files=@sales.csv.");
      // A form sends every line break as CRLF.
      fields.set(name, value.replaceAll("\r\n", "\n"));
    });
    parser.on("file", (field, stream, filename, _encoding, mimeType) => {
      const name = oneLine(filename ?? "");
      if (field !== "files") refuse("invalid_request", `There is no field ${field} for a file. Use files.`);
      if (!name || name.length > MAX_NAME_LENGTH)
        refuse("invalid_request", `A file's name must have 1 to ${MAX_NAME_LENGTH} characters.`);
      // It is what a part with no type is given, so the name knows better.
      const upload: Upload = { name, data: "", mimeType: mimeType === "text/plain" ? undefined : mimeType };
      const chunks: Buffer[] = [];
      uploads.push(upload);
      stream.on("data", (chunk: Buffer) => chunks.push(chunk));
      stream.on("limit", () => refuse("too_large", tooLargeUpload(name)));
      stream.on("error", () => reject(malformed()));
      stream.on("end", () => {
        upload.data = Buffer.concat(chunks.splice(0));
      });
    });
    parser.on("filesLimit", () =>
      refuse("too_large", `A message takes at most ${LIMITS.attachmentsPerMessage} files.`),
    );
    parser.on("fieldsLimit", () => refuse("invalid_request", `The form has more than ${MAX_FIELDS} fields.`));
    parser.on("error", () => reject(malformed()));
    parser.on("finish", () => resolve({ fields: Object.fromEntries(fields), uploads }));
  });
}
