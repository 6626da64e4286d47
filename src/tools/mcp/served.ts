import type { McpServerConfig } from "../../config/mcp.js";
import type { SchemaTool } from "../source.js";
import type { ListedBy } from "./accounts/lister.js";

export interface ServerStatus {
  name: string;
  state: "connecting" | "ready" | "failed";
  tools: number;
  /** The cause and the fix. */
  problem?: string;
  /** Whose listing gave the tools, where each person has an account. */
  listedBy?: ListedBy;
}

/** One entry of mcp.json, whether everyone shares it or each person signs in. */
export interface Served {
  readonly server: McpServerConfig;
  /** The very same array until something changes. */
  readonly tools: SchemaTool[];
  readonly guide: string;
  readonly isListed: boolean;
  /** Names on the shelf of sign-ins whose change it waits to hear of. */
  readonly watched: string[];
  /** Never rejects. */
  changed(name: string): Promise<void>;
  tried(): Promise<void>;
  status(): ServerStatus;
  close(): Promise<void>;
}
