import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/client";
import { oneLine } from "../../util/text.js";
import type { ServerTool } from "./definition.js";
import { withFiles } from "./files.js";
import { resourceText } from "./results.js";

export function resourceTools(server: string): ServerTool[] {
  return [
    {
      name: "list_resources",
      description: `Lists the documents and data that ${server} offers, by URI.`,
      effect: "read",
      inputSchema: {
        type: "object",
        properties: { cursor: { type: "string", description: "From the previous page" } },
      },
      async request(client, { cursor }, options) {
        const params = cursor ? { cursor } : {};
        const [page, templates] = await Promise.all([
          client.request({ method: "resources/list", params }, options).catch(ifUnsupported),
          cursor ? undefined : client.listResourceTemplates(undefined, options).catch(ifUnsupported),
        ]);
        const lines = [
          // First, since a long result is cut short.
          ...(page?.nextCursor ? [`For more, pass the cursor ${JSON.stringify(page.nextCursor)}.`] : []),
          ...(templates?.resourceTemplates ?? []).map((template) => line(template.uriTemplate, template)),
          ...(page?.resources ?? []).map((resource) => line(resource.uri, resource)),
        ];
        return lines.join("\n") || "There are no resources.";
      },
    },
    {
      name: "read_resource",
      description: `Reads one resource of ${server}. Fill in any {placeholders} of its URI.`,
      effect: "read",
      inputSchema: { type: "object", properties: { uri: { type: "string" } }, required: ["uri"] },
      async request(client, { uri }, options) {
        const { contents } = await client.readResource(
          { uri: String(uri) },
          { ...options, cacheMode: "bypass" },
        );
        const blocks = contents.map((resource) => ({ type: "resource" as const, resource }));
        return withFiles(contents.map(resourceText).join("\n\n"), blocks);
      },
    },
  ];
}

function line(uri: string, { name, description }: { name: string; description?: string }): string {
  return oneLine(`${uri} (${name}) ${description ?? ""}`);
}

/** Many servers have only one of the two lists. */
function ifUnsupported(error: unknown): undefined {
  if (error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound) return undefined;
  throw error;
}
