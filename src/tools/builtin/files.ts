import { z } from "zod";
import type { Attachments } from "../../agent/index.js";
import { messageOf, RefusedError } from "../../ports/errors.js";
import { READ_ATTACHMENT } from "../../ports/tools.js";
import type { ConversationFile, WorkingSet } from "../../ports/working-set.js";
import { isTableFile } from "../../tables/names.js";
import { builtin, type Definition } from "../definitions.js";
import { inParts, partNumber } from "./parts.js";
import { attachedTables } from "./tables.js";

/** By id, or else the latest with that name. */
export function fileOn({ files }: WorkingSet, id: string): ConversationFile {
  const file = files.find((each) => each.id === id) ?? files.findLast((each) => each.name === id);
  if (!file) {
    throw new RefusedError(
      `There is no such attachment here. There are: ${files.map((each) => each.id).join(", ") || "none"}.`,
    );
  }
  return file;
}

export function readAttachment(attachments: Attachments): Definition {
  async function textOf(
    file: ConversationFile,
    download: () => Promise<Uint8Array>,
    signal: AbortSignal,
  ): Promise<string> {
    const [{ isReadable, toText }, { readApart }] = await Promise.all([
      import("../../knowledge/readers/index.js"),
      import("../../knowledge/readers/apart.js"),
    ]);
    if (!isReadable(file.name, file.mimeType)) {
      throw new RefusedError("I can read text, CSV, PDF, DOCX, PPTX and XLSX files, and look at images.");
    }
    return toText(await readApart(file.name, await download(), file.mimeType, signal));
  }

  return builtin({
    name: READ_ATTACHMENT,
    summary: "Read an attached file.",
    tier: "bookkeeping",
    description: "Read on in an attached file, or look at an attached image again.",
    schema: z.object({ id: z.string(), part: partNumber }),
    isOffered: ({ workingSet }) => workingSet.files.length > 0,
    trusted: false,
    sourceOf: ({ id }) => `the attachment ${String(id).replace(/^\w+\//, "")}`,
    async run({ id, part }, run, signal) {
      const { place, workingSet, resultTokens } = run;
      const file = fileOn(workingSet, id);
      try {
        if (file.mimeType.startsWith("image/")) {
          await attachments.image(place, file, signal);
          return { value: "It is an image, shown below.", imageIds: [file.id] };
        }
        if (!part && run.mayQuery && isTableFile(file.name, file.mimeType)) {
          return await attachedTables(file, await attachments.download(place, file, signal), run, signal);
        }
        const text = await textOf(file, () => attachments.download(place, file, signal), signal);
        return { value: part ? inParts(text, part, resultTokens) : text };
      } catch (error) {
        const reason = messageOf(error);
        throw new RefusedError(
          reason.startsWith(file.name) ? reason : `I couldn't read ${file.name}. ${reason}`,
        );
      }
    },
  });
}
