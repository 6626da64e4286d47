/** Return one from a tool, alone or in a list with text, to post it in the conversation. The model sees a picture too. */
export class ToolFile {
  /** For `isToolFile`, since a bot folder may have installed a copy of Errand of its own. */
  readonly [Symbol.toStringTag] = "ToolFile";

  /** The name's ending gives its type, unless `mimeType` does. Text is written as UTF-8. */
  constructor(
    readonly name: string,
    readonly data: Uint8Array | string,
    readonly mimeType?: string,
  ) {}
}

export const isToolFile = (value: unknown): value is ToolFile =>
  Object.prototype.toString.call(value) === "[object ToolFile]";
