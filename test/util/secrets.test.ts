import fc from "fast-check";
import { expect, it } from "vitest";
import { blankSecrets, Mask } from "../../src/util/secrets.js";

it.each([
  ["plainly", 'p"a ss/ü$&'],
  ["in JSON", 'p\\"a ss/ü$&'],
  ["in JSON that escapes slashes", 'p\\"a ss\\/ü$&'],
  ["in a URL", "p%22a%20ss%2F%C3%BC%24%26"],
  ["in a form", "p%22a+ss%2F%C3%BC%24%26"],
  ["in Base64", "cCJhIHNzL8O8JCY="],
])("blanks a secret that is written %s", (_, written) => {
  expect(blankSecrets(`a${written}z`, ["", 'p"a ss/ü$&'])).toBe("a[secret]z");
});

it.each([
  ["Bearer abcd1234", "abcd1234"],
  ["Authorization: Basic abcd1234", "abcd1234"],
  ["postgres://me:p%40ss@db/shop", "p@ss"],
  ["https://example.com/hooks/abcd1234", "/hooks/abcd1234"],
  ["https://example.com/?key=abcd1234", "abcd1234"],
])("blanks the part of %s that comes back alone", (secret, part) => {
  expect(blankSecrets(`Bad: ${part}`, [secret])).toBe("Bad: [secret]");
});

it("leaves no piece of secrets that overlap", () => {
  const piece = fc.stringMatching(/^[A-C]{1,6}$/);
  fc.assert(
    fc.property(piece, piece, piece, (a, b, c) => {
      expect(blankSecrets(`<${a}${b}${c}>`, [a + b, b + c, b])).toMatch(/^<(\[secret])+>$/);
    }),
  );
});

it("does not look for secrets in its own labels", () => {
  expect(blankSecrets("hunter22", ["hunter22", "secret"])).toBe("[secret]");
});

it("can keep to whole words for short values", () => {
  expect(new Mask([["prod", "*"]], 8).apply("prod, product, my-prod")).toBe("*, product, my-*");
});

it("shows no part of a secret, wherever the text was cut", () => {
  const mask = new Mask([["HUNTER22", "*"]]);
  const text = `${".".repeat(20)}HUNTER22..HUNTER22`;
  for (let end = 0; end <= text.length; end++)
    expect(mask.apply(text.slice(0, end), true)).toMatch(/^[.*]*$/);
});
