import { expect, it } from "vitest";
import { meaningsOf, readTimeZone } from "../../src/util/time.js";

it.each(["ACT", "ART", "AST", "BST", "bst", "ECT", "MIT", "NST", "SST"])(
  "%s is no zone, and has real ones to choose from",
  (name) => {
    expect(readTimeZone(name)).toBeUndefined();
    expect(meaningsOf(name)?.map(readTimeZone)).toEqual(meaningsOf(name)?.map(() => expect.any(String)));
    expect(meaningsOf(name)?.length).toBeGreaterThan(1);
  },
);

it.each(["UTC", "GMT", "CET", "JST", "CST", "IST", "EST", "MST", "PST", "Etc/GMT+5", "US/Eastern"])(
  "a setting of %s means what it did",
  (timeZone) => {
    expect(readTimeZone(timeZone)).toBe(
      new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone,
    );
  },
);
