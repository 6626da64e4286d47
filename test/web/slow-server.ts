import type { SchemaTool, ToolSource } from "../../src/tools/source.js";
import { gate } from "../support/tools.js";

/** A tool server whose one read, `scan`, says how far it is and then waits for `finish`. */
export function slowServer() {
  const { opened, open: finish } = gate();
  const tools: SchemaTool[] = [
    {
      name: "scan",
      effect: "read",
      description: "Scans the orders.",
      parameters: { type: "object", properties: {} },
      validate: (args) => ({ args }),
      execute(_args, { progress }) {
        progress("Page 1 of 9");
        return opened.then(() => "found");
      },
    },
  ];
  const toolSource: ToolSource = {
    tools: () => tools,
    status: () => [],
    isPending: () => false,
    tried: async () => {},
  };
  return { toolSource, finish };
}
