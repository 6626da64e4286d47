import type { Adapter } from "../../src/ports/adapter.js";

/** What a platform in memory has no use for: it is always up, and has no threads or groups. */
export const BARE_ADAPTER = {
  start: async () => {},
  stop: async () => {},
  isReady: () => true,
  describe: async (message) => message,
  readThread: async () => [],
  groupsOf: async () => [],
  showWorking: async () => {},
} satisfies Partial<Adapter>;
