import fc from "fast-check";
import { expect, it } from "vitest";
import { decode } from "../../src/util/decode.js";

it("never misreads valid UTF-8, whatever it or its sender declares", () => {
  const opening = fc.constantFrom(
    "",
    "\uFEFF",
    "BM",
    "<\0?\0x\0",
    '<meta charset="windows-1251">',
    '<?xml version="1.0" encoding="Shift_JIS"?>',
  );
  const rest = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: "grapheme", maxLength: 3 }));
  const charset = fc.constantFrom(undefined, "iso-8859-1", "utf-16", "gbk", "unheard-of");
  fc.assert(
    fc.property(opening, rest, charset, (start, end, declared) => {
      expect(decode(Buffer.from(start + end), declared)).toBe((start + end).replace(/^\uFEFF/, ""));
    }),
    { numRuns: 2000 },
  );
});

it("loses only the last character of declared UTF-8 that was cut inside it", () => {
  expect(decode(Buffer.from("Köln €").subarray(0, -1), "utf-8")).toBe("Köln \uFFFD");
});
