import type { AccountOwner, Accounts } from "../ports/accounts.js";
import type { JsonObject } from "../ports/json.js";
import type { Exchange } from "../ports/suspension.js";
import type { Guide } from "../ports/tools.js";
import type { Tool, ToolContext } from "./define-tool.js";

/** A tool whose arguments are described by JSON Schema. */
export interface SchemaTool extends Omit<Tool, "schema" | "title" | "execute"> {
  /** The server that runs it. */
  server?: string;
  /** For people. */
  title?: string;
  /** As the model is shown it. */
  parameters: JsonObject;
  /** Fills in defaults, or says what is wrong. */
  validate(given: JsonObject): { args: JsonObject } | { problem: string };
  /** It acts as its requester at that server, and may throw `Suspended` for a sign-in. */
  perUser?: boolean;
  /** It only signs its requester in, so that the server lists its tools. */
  signsIn?: boolean;
  execute(args: JsonObject, context: SourceContext): unknown;
}

export interface SourceContext extends ToolContext, Exchange {
  owner: AccountOwner;
}

/** Tools that come and go while Errand runs. */
export interface ToolSource {
  /** The very same array until something changes. A server that is down keeps its last known tools. */
  tools(): SchemaTool[];
  /** What the servers behind these tools say of their use. */
  guides?(tools: string[]): Guide[];
  /** Each server, with why it is not working if it is not. */
  status(): { name: string; problem?: string }[];
  /** Absent if no server has an account for each person. */
  accounts?: Accounts;
  /**
   * If this name would belong to a server that lists nothing until someone signs in: its tool that
   * `signsIn`. That is then called first, with the `tool` and `arguments` that were asked for.
   */
  signInFor?(name: string): string | undefined;
  /** This name would belong to a server that has not listed its tools yet. */
  isPending(name: string): boolean;
  /** Resolves once the server behind this name, or else every server, has had its first try at connecting. */
  tried(name?: string): Promise<void>;
}
