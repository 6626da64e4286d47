import { describe, expect, it, onTestFinished } from "vitest";
import { createEmbedder } from "../../src/model/embeddings.js";
import { startOpenAI } from "../support/openai/index.js";

async function setUp() {
  const server = await startOpenAI();
  onTestFinished(() => server.close());
  const embedder = createEmbedder({ apiKey: "sk-secret", baseUrl: server.url, model: "embedder" });
  const embed = (texts: string[], signal = new AbortController().signal) => embedder.embed(texts, signal);
  return { server, embed };
}

describe("the embedder", () => {
  it("returns each text's own vector, across batches", async () => {
    const { server, embed } = await setUp();
    server.embed = (texts) => texts.map((text) => [Number(text), 0.5]);
    const numbers = Array.from({ length: 100 }, (_, n) => n);
    expect(await embed(numbers.map(String))).toEqual(numbers.map((n) => Float32Array.of(n, 0.5)));
    expect(await embed([])).toEqual([]);
  });

  it("RAG: oversized chunk: keeps each text and each batch within the limits", async () => {
    const { server, embed } = await setUp();
    const texts = ["", "cut \ud83d", ...new Array(60).fill("😀語".repeat(20_000))];
    expect(await embed(texts)).toHaveLength(62);
    expect(server.violations).toEqual([]);
    expect(server.embedded[2]).toMatch(/^[😀語]{2000,}$/u);
  });

  it("shortens texts for a model that takes less, and gives up if that is not the cause", async () => {
    const { server, embed } = await setUp();
    const refusal = { status: 400, error: { message: "This model's maximum context length is 512 tokens." } };
    server.embed = (texts) =>
      texts.some((text) => text.length > 2000) ? refusal : texts.map((t) => [t.length]);
    expect(await embed(["short", "x".repeat(2500)])).toEqual([Float32Array.of(5), Float32Array.of(1750)]);
    server.embed = () => refusal;
    await expect(embed(["x".repeat(2500)])).rejects.toMatchObject({ code: "context_overflow" });
  });

  it("cuts only the text that llama.cpp refuses, and then risks no batch on one as long", async () => {
    const { server, embed } = await setUp();
    const message =
      "input (602 tokens) is too large to process. increase the physical batch size (current batch size: 512)";
    const sent: number[][] = [];
    server.embed = (texts) => {
      sent.push(texts.map((text) => text.length));
      return texts.some((text) => text.startsWith("x") && text.length > 1000)
        ? { status: 500, error: { message, type: "server_error" } }
        : texts.map((text) => [text.length]);
    };
    const lengthsOf = async (...texts: string[]) => (await embed(texts)).map(([length]) => length);
    expect(await lengthsOf("a".repeat(1100), "x".repeat(1200), "b")).toEqual([1100, 840, 1]);
    sent.length = 0;
    expect(await lengthsOf("a", "x".repeat(1250), "bb", "c".repeat(1400))).toEqual([1, 875, 2, 1400]);
    expect(sent).toEqual([[1, 2], [1250], [875], [1400]]);
  });

  it.each([
    [false, "OPENAI_BASE_URL"],
    [true, "OPENAI_EMBEDDING_BASE_URL"],
  ])("names the variable behind a wrong path (a separate server: %s)", async (isSeparate, variable) => {
    const { server } = await setUp();
    const embedder = createEmbedder({ baseUrl: `${server.url}/wrong`, model: "embedder", isSeparate });
    await expect(embedder.embed(["a"], new AbortController().signal)).rejects.toThrow(
      `Check ${variable} (it usually ends in /v1).`,
    );
  });

  it.each([
    ["a vector of zeros", "[[1, 2], [0, 0]]"],
    ["a vector of 1 numbers where the others have 2", "[[1, 2], [1]]"],
    ["1 vectors for 2 texts", "[[1, 2]]"],
    ["a vector that is not a list of numbers", "[[1, 2], [1, null]]"],
    ["a vector that is not a list of numbers", '["AACAPw==", "AACAPw=="]'],
    ["a vector that is not a list of numbers", "[[], []]"],
  ])("RAG: zeroed embeddings: rejects %s: %s", async (reason, vectors) => {
    const { server, embed } = await setUp();
    server.embed = () => JSON.parse(vectors);
    await expect(embed(["a", "b"])).rejects.toThrow(reason);
  });

  it("RAG: zeroed embeddings: keeps 768 floats whole, and rejects another length later", async () => {
    const { server, embed } = await setUp();
    server.embed = () => [new Array(768).fill(0.25)];
    expect(await embed(["a"])).toEqual([new Float32Array(768).fill(0.25)]);
    server.embed = () => [new Array(192).fill(0.25)];
    await expect(embed(["a"])).rejects.toThrow("192 numbers where the others have 768");
  });

  it("names a failure without the key, and stops when aborted", async () => {
    const { server, embed } = await setUp();
    server.embed = () => ({ status: 401, error: { message: "Incorrect API key: sk-secret" } });
    await expect(embed(["a"])).rejects.toMatchObject({
      code: "unauthorized",
      message: expect.not.stringContaining("sk-secret"),
    });
    await expect(embed(["a"], AbortSignal.abort("stopped"))).rejects.toBe("stopped");
  });
});
