import { expect, it } from "vitest";
import { resultText } from "../../../src/tools/mcp/results.js";

const content = [{ type: "text", text: "[{'id': 1}]" }] as const;

it("gives a result once if its structured part only wraps its blocks", () => {
  expect(resultText({ content, structuredContent: { result: [{ ...content[0], annotations: null }] } })).toBe(
    "[{'id': 1}]",
  );
  expect(resultText({ content, structuredContent: { result: [{ id: 1 }] } })).toContain(
    '{"result":[{"id":1}]}',
  );
});
