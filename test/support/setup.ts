import { afterAll, vi } from "vitest";
import { cleanUp } from "./cleanup.js";

afterAll(async () => {
  vi.useRealTimers();
  await cleanUp();
});
