import { expect, it } from "vitest";
import { consoleFile } from "../../../src/web/console/index.js";

it("offers the page, its built script and the libraries that it imports", () => {
  expect(consoleFile("/")).toMatchObject({
    contentType: "text/html; charset=utf-8",
    body: expect.stringContaining('src="main.js"'),
  });
  for (const path of ["/main.js", "/chat/view.js", "/libraries/markdown-it.js"]) {
    expect(consoleFile(path)?.contentType, path).toBe("text/javascript; charset=utf-8");
  }
});

it.each([
  "/../index.js",
  "/../../../package.json",
  "..\\index.js",
  "/chat",
  "/main.ts",
  "/__proto__",
  "/a\0",
])("has no file at %j", (path) => expect(consoleFile(path)).toBeUndefined());
