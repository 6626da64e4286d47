import fc from "fast-check";
import { expect, it } from "vitest";
import { ThinkFilter } from "../../src/model/think-filter.js";

function run(chunks: Iterable<string>, { truncated = false, expectThought = false } = {}) {
  let shown = "";
  const filter = new ThinkFilter((delta) => {
    shown += delta;
  }, expectThought);
  for (const chunk of chunks) filter.push(chunk);
  filter.end(truncated);
  return { shown, text: filter.text };
}

function split(text: string, cuts: number[]) {
  const borders = [0, ...cuts.map((cut) => cut % (text.length + 1)).sort((a, b) => a - b)];
  return borders.map((from, at) => text.slice(from, borders[at + 1]));
}

const both = (text: string) => ({ shown: text, text });
const cuts = fc.array(fc.nat(), { maxLength: 30 });
const wordsOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units) });

it.each([
  ["<think>a</think>\n\nHi", "Hi"],
  ["<think></think> <think>b</think>Hi", "Hi"],
  ["One <think>a `b</think>two", "One two"],
  ["<think>never closed", ""],
])("removes the thought in %j", (input, answer) => {
  expect(run(input)).toEqual(both(answer));
});

it.each([
  "1 < 2 and <thin",
  "Write `<think>` and `</think>`.",
  "```xml\n<think>`a`</think>\n```",
  "Models open with <think> and go on.",
  "They end with </think> again.",
])("leaves %j as it is", (input) => {
  expect(run(input)).toEqual(both(input));
});

it("hides a thought that the output limit cut short", () => {
  expect(run("Hi <think>and", { truncated: true })).toEqual(both("Hi "));
  expect(run("Let me see", { truncated: true, expectThought: true })).toEqual(both(""));
});

it("releases held text that was no thought", () => {
  expect(run("Hello", { expectThought: true })).toEqual(both("Hello"));
});

it("shows exactly the answer, wherever the chunks are cut", () => {
  const answer = wordsOf("a", " ", "\n", "<", "<b>", "</thin", "<think ", "😀", " `<think>` ");
  const thought = wordsOf("secret", "`", "<", "</think ", "<think>", "\n");
  fc.assert(
    fc.property(fc.array(fc.tuple(answer, thought)), answer, cuts, (pairs, last, at) => {
      const input = pairs.map(([said, hidden]) => `${said}<think>${hidden}</think>`).join("") + last;
      const expected = pairs.map(([said]) => said).join("") + last;
      expect(run(split(input, at))).toEqual(both(expected.trimStart()));
    }),
    { seed: 2024, numRuns: 1000 },
  );
});

it("gives the same result for any cutting of any input", () => {
  const input = wordsOf("<think>", "</think>", "<", "/", "think", ">", "`", "```", " ", "\n", "a");
  const options = fc.record({ truncated: fc.boolean(), expectThought: fc.boolean() });
  fc.assert(
    fc.property(input, cuts, options, (text, at, given) => {
      expect(run(split(text, at), given)).toEqual(run([text], given));
    }),
    { seed: 2024, numRuns: 2000 },
  );
});
