import { setImmediate } from "node:timers/promises";
import type { Client, RequestOptions } from "@modelcontextprotocol/client";
import { messageOf } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import type { Exchange } from "../../ports/suspension.js";
import { clip } from "../../util/text.js";
import { ToolError } from "../define-tool.js";
import type { SchemaTool, SourceContext } from "../source.js";
import { describeArguments } from "./arguments.js";
import { nameOf, readDefinition, type ServerTool } from "./definition.js";
import type { McpOutput } from "./files.js";
import { withLongNumbers } from "./long-arguments.js";
import { toolName } from "./names.js";
import { resourceTools } from "./resources.js";
import type { Listing } from "./session.js";

/** The longest that a timer takes. The runner's signal is the real time-out. */
export const NO_TIMEOUT_MS = 2 ** 31 - 1;

export type Request = (client: Client, options: RequestOptions, exchange: Exchange) => Promise<McpOutput>;

/** Makes a request of whichever session serves this call. */
export type Send = (request: Request, context: SourceContext) => Promise<McpOutput>;

/** What one server last listed, as tools for the runner. */
export class Catalogue {
  tools: SchemaTool[] = [];
  instructions: string | undefined;
  #listing: string | undefined;

  constructor(
    private readonly server: string,
    private readonly send: Send,
    private readonly log: Log,
    private readonly isPerUser = false,
  ) {}

  get isListed(): boolean {
    return this.#listing !== undefined;
  }

  async update(listing: Listing): Promise<void> {
    const json = JSON.stringify(listing);
    if (json === this.#listing) return;
    const tools = new Map<string, SchemaTool>();
    for (const definition of listing.tools) {
      try {
        const tool = this.#adopt(readDefinition(definition, this.server));
        if (tools.has(tool.name)) throw new Error("another tool has the same name");
        tools.set(tool.name, tool);
      } catch (error) {
        const reason = clip(messageOf(error), 300);
        this.log.warn({ server: this.server, tool: nameOf(definition), reason }, "MCP tool skipped");
      }
      // Compiling hundreds of schemas in one go would delay chat acknowledgements.
      await setImmediate();
    }
    for (const own of listing.hasResources ? resourceTools(this.server) : []) {
      const isTaken = tools.has(toolName(this.server, own.name));
      const tool = this.#adopt(isTaken ? { ...own, name: `mcp_${own.name}` } : own);
      if (!tools.has(tool.name)) tools.set(tool.name, tool);
    }
    // In a fixed order, so that the prompt stays in the provider's cache.
    this.tools = [...tools.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    this.instructions = listing.instructions;
    this.#listing = json;
  }

  #adopt({ name, title, description, effect, inputSchema, request }: ServerTool): SchemaTool {
    const tool: SchemaTool = {
      name: toolName(this.server, name),
      server: this.server,
      title,
      description,
      effect,
      ...(this.isPerUser && { perUser: true }),
      ...describeArguments(inputSchema),
      execute: (args, context) =>
        this.send(async (client, options, exchange) => {
          // Reconnecting reloads the list, and what was approved was the tool as it stood.
          if (!this.#stillOffers(tool)) {
            throw new ToolError("Not run: the server has changed or removed this tool.");
          }
          return request(client, withLongNumbers(args, tool.parameters), options, exchange);
        }, context),
    };
    return tool;
  }

  #stillOffers(tool: SchemaTool): boolean {
    const now = this.tools.find(({ name }) => name === tool.name);
    if (now === tool) return true;
    return now?.effect === tool.effect && JSON.stringify(now.parameters) === JSON.stringify(tool.parameters);
  }
}
