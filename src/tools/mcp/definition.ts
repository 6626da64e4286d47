import type { Client, Tool as McpTool, RequestOptions } from "@modelcontextprotocol/client";
import { z } from "zod";
import type { Json, JsonObject } from "../../ports/json.js";
import type { Exchange } from "../../ports/suspension.js";
import { clip } from "../../util/text.js";
import { ToolError } from "../define-tool.js";
import type { SchemaTool } from "../source.js";
import { converse } from "./elicitation/index.js";
import { type McpOutput, withFiles } from "./files.js";
import { resultText } from "./results.js";

const LONGEST_DESCRIPTION = 4000;

const DEFINITION = z.object({
  name: z.string().min(1),
  title: z.string().catch(""),
  description: z.string().catch(""),
  inputSchema: z.custom<Json>().optional(),
  annotations: z.object({ readOnlyHint: z.boolean() }).catch({ readOnlyHint: false }),
  execution: z.object({ taskSupport: z.string() }).catch({ taskSupport: "forbidden" }),
});

/** A tool under the server's own name for it. */
export interface ServerTool extends Pick<SchemaTool, "name" | "title" | "description" | "effect"> {
  inputSchema: Json;
  request(client: Client, args: JsonObject, options: RequestOptions, exchange: Exchange): Promise<McpOutput>;
}

export const nameOf = (given: unknown): string | undefined => DEFINITION.safeParse(given).data?.name;

/** Throws if the tool cannot be used. */
export function readDefinition(given: unknown, server: string): ServerTool {
  const { data } = DEFINITION.safeParse(given);
  if (!data) throw new Error("it has no name");
  if (data.execution.taskSupport === "required") throw new Error("it runs only as an MCP task");
  const { name } = data;
  const inputSchema = data.inputSchema ?? {};
  // With no output schema, or the SDK would report a write that ran as "invalid params".
  const toolDefinition = { name, inputSchema } as McpTool;
  return {
    name,
    title: data.title,
    description: clip(data.description || data.title || name, LONGEST_DESCRIPTION),
    effect: data.annotations.readOnlyHint ? "read" : "write",
    inputSchema,
    async request(client, args, options, exchange) {
      const params = { name, arguments: args };
      const send = (replies: object, own: RequestOptions) =>
        client.callTool({ ...params, ...replies }, { ...own, toolDefinition });
      const { result, notes } = await converse({ server, params, send }, options, exchange);
      const text = resultText(result) || (result.isError ? "The tool failed, and gave no reason." : "");
      const noted = [...notes.map((note) => `[${note}]`), text].join("\n\n");
      if (result.isError) throw new ToolError(noted);
      return withFiles(noted, result.content);
    },
  };
}
