import { expect, it } from "vitest";
import { contentOf } from "../../src/agent/blobs/files.js";
import { RefusedError, ToolFile } from "../../src/index.js";
import { keepFiles } from "../../src/tools/results/files.js";

it("sends text that is not UTF-8 as its bytes, or says that it cannot", async () => {
  const bytes = Buffer.from("Zürich", "latin1");
  const blobs = { put: async () => "id", get: async () => bytes };
  const [file] = (await keepFiles([new ToolFile("a.csv", bytes)], blobs)).effects.files;
  const message = { content: { kind: "file", name: "a.csv", text: "", markdown: "" }, file };
  expect(await contentOf(message, { takesBinaryFiles: true }, blobs)).toEqual({
    ...message.content,
    binary: { mimeType: "text/csv", bytes },
  });
  expect(await contentOf(message, {}, blobs)).toMatchObject({ kind: "notice" });
});

it("posts a short text even when the conversation has no room for files", async () => {
  const full = { put: () => Promise.reject(new RefusedError("It is full.")) };
  const { notes, effects } = await keepFiles([new ToolFile("a.txt", "é"), new ToolFile("b.png", "x")], full);
  expect(effects.files).toEqual([{ name: "a.txt", mimeType: "text/plain", bytes: 2, text: "é" }]);
  expect(notes).toEqual([
    "a.txt is attached, but no tool can read it. It is full.",
    "b.png could not be attached. It is full.",
  ]);
});
