import { afterAll, vi } from "vitest";
import { cleanUp } from "./cleanup.js";

// Test files share a process, so none may leave its variables to the next.
const variables = { ...process.env };

afterAll(async () => {
  vi.useRealTimers();
  await cleanUp();
  for (const name of Object.keys(process.env)) if (!(name in variables)) delete process.env[name];
  Object.assign(process.env, variables);
});
