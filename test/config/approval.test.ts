import { describe, expect, it } from "vitest";
import { parseSettings } from "../../src/config/settings.js";
import { DEFAULT_POLICY } from "../../src/ports/settings.js";
import { refusalOf } from "./support.js";

const rulesOf = (approval: string) =>
  parseSettings(`tools:\n  a:\n    approval: ${approval}`).tools.get("a")?.approval;
const conditionsOf = (when: string) => rulesOf(`[{when: ${when}}]`)?.[0]?.when;

describe("approval", () => {
  it("reads always and never", () => {
    expect(rulesOf("always")).toEqual([{ when: [], policy: DEFAULT_POLICY }]);
    expect(rulesOf("never")).toEqual([{ when: [], policy: "never" }]);
  });

  it("reads a policy, telling each channel's platform from its id", () => {
    const policy = `{approvers: [U012AB3CD, 1234567890123456789], quorum: 2, allowSelf: no, expires: 90d,
      channel: [C012AB3CD, 9876543210987654321]}`;
    expect(rulesOf(policy)?.[0]?.policy).toEqual({
      approvers: ["U012AB3CD", "1234567890123456789"],
      quorum: 2,
      allowSelf: false,
      expiresMs: 90 * 86_400_000,
      channels: [
        { platform: "slack", channel: "C012AB3CD" },
        { platform: "discord", channel: "9876543210987654321" },
      ],
    });
  });

  it("reads rules of every form, in order", () => {
    const rules = rulesOf(`
      - {when: {amount: {gt: 1000}}, approvers: S012AB3CD}
      - {when: {amount: {gt: 100}}, approval: {expires: 1s}}
      - {when: {amount: {gt: 10}}, approval: always}
      - approval: never`);
    expect(rules?.map(({ policy }) => policy)).toEqual([
      { ...DEFAULT_POLICY, approvers: ["S012AB3CD"] },
      { ...DEFAULT_POLICY, expiresMs: 1000 },
      DEFAULT_POLICY,
      "never",
    ]);
    expect(rules?.map(({ when }) => when[0]?.value)).toEqual([1000, 100, 10, undefined]);
  });

  it("reads every test", () => {
    expect(
      conditionsOf("{n: {gt: 1, gte: 2.5, lt: 1_000, lte: '9'}, a.b: {eq: x, ne: y, in: [x], notIn: 3}}"),
    ).toEqual([
      { path: ["n"], test: "gt", value: 1 },
      { path: ["n"], test: "gte", value: 2.5 },
      { path: ["n"], test: "lt", value: 1000 },
      { path: ["n"], test: "lte", value: 9 },
      { path: ["a", "b"], test: "in", value: ["x"] },
      { path: ["a", "b"], test: "in", value: ["x"] },
      { path: ["a", "b"], test: "notIn", value: ["y"] },
      { path: ["a", "b"], test: "notIn", value: [3] },
    ]);
  });

  it.each([
    ["production", ["production"]],
    ["[a, 1.5, false, '7']", ["a", 1.5, false, "7"]],
    ["1234567890123456789", ["1234567890123456789"]],
    ['"1.10"', ["1.10"]],
    ['["Acme, Inc."]', ["Acme, Inc."]],
    ['{eq: "a, *"}', ["a, *"]],
    ['"<#C012AB3CD>"', ["<#C012AB3CD>"]],
    ["02134", ["02134"]],
    ["yes", ["yes", true]],
    ["NO", ["NO", false]],
  ])("matches the bare value %s", (typed, value) => {
    expect(conditionsOf(`{x: ${typed}}`)).toEqual([{ path: ["x"], test: "in", value }]);
  });

  it.each([
    "{quorum: 2, allowSelf: false}",
    "[{when: {n: {gt: 1, in: ['5']}}}]",
    "[{when: {n: {gt: 99.50, lte: 100.00}}}]",
    "{quorum: 3, approvers: [S012AB3CD]}",
    "{quorum: 3, approvers: [1234567890123456789]}",
    "[{when: {n: {gt: 100}}}, {when: {n: {gte: 100}}}]",
    "[{when: {n: {gt: 1, lt: 2}}}, {when: {n: {lt: 2}}}]",
    "[{when: {n: {gt: 100}, env: prod}}, {when: {n: {gt: 1000}}}]",
    "[{when: {env: {ne: test}}}, {when: {n: 1}}, never]",
    "[{when: {env: prod}}, {when: {env: [prod, staging]}}]",
  ])("accepts %s", (approval) => {
    expect(rulesOf(approval)).not.toHaveLength(0);
  });

  it.each([
    ["sometimes", /must be always, never, or a policy/],
    ["[{when: {n: 1}, approval: }]", /approval is empty/],
    ["{quorum: 2}", /:3: tools.a.approval.quorum is 2, but only the requester may approve/],
    ["{quorum: 3, approvers: [U012AB3CD, terminal]}", /is 3, but only 2 can approve/],
    ["{quorum: 2, approvers: [U012AB3CD, U012AB3CD]}", /is 2, but only 1 can approve/],
    ["{aprovers: [U012AB3CD]}", /Did you mean approvers\?/],
    ["{channel: approvals}", /must be a channel's id/],
    ["\n      channel: #approvals", /:4: channel .*# starts a comment/],
    ["{channel: [C012AB3CD, C045EF6GH]}", /two channels on one platform/],
    ["[{when: {n: 1}, approval: always, quorum: 2}]", /either inside approval, or beside when/],
    ["[{when: {n: {gt: lots}}}]", /when.n.gt is "lots", but must be a number/],
    ["[{when: {n: {gt: }}}]", /when.n tests nothing/],
    ["[{when: {n: }}]", /when.n is empty/],
    ["[{when: {customer: {tier: gold}}}]", /join the names with a dot/],
    ["[{when: {env: “prod”}}]", /curly quotes/],
    ["[{when: {amount: '> 100'}}]", /a test such as \{gt: 100\}/],
    ["[{when: {amount: '>$100'}}]", /a test such as/],
    ["[{when: {amount: gt 100}}]", /a test such as/],
    ["[{when: {amount: ≥ 100}}]", /a test such as/],
    ["[{when: {env: '!= test'}}]", /a test such as .*\{ne: test\}/],
    ["\n      when:\n        env: prod, staging", /:5: .*when.env is read as one value.*\[a, b\]/],
    ["[{when: {env: {notIn: dev|test}}}]", /notIn is read as one value/],
    ["[{when: {env: [live, prod-*]}}]", /no wildcards/],
    ["[{when: {version: 1.10}}]", /Write 1.1 for the number, or "1.10" in quotes/],
    ["[{when: {phone: {in: [+4930123]}}}]", /"\+4930123" in quotes/],
    ["\n      - when:\n        approval: never", /:4: .*when is empty, so the rule would take every call/],
    ["\n      - when: {n: 1}\n      - approvers: S012AB3CD", /:4: .*Remove the dash/],
    ["\n      approvers: #finance", /:4: approvers .*# starts a comment/],
    ["[{when: amount > 100}]", /when is "amount > 100"/],
    ["\n      - quorum: 1\n      - when: {n: 1}", /:5: .*can never apply: rule 1 takes every call/],
    ["[{when: {n: {gt: 100}}}, {when: {n: {gt: 1000}, env: prod}}]", /put the narrower rule first/],
    ["[{when: {env: {ne: test}}}, {when: {env: prod}}]", /rule 1 takes every call/],
    ["[{when: {n: {gt: 100, lte: 100}}}]", /no arguments meet/],
    ["[{when: {n: {gt: 1}}}, {when: {n: '5'}}]", /rule 1 takes every call/],
    ["[{when: {n: []}}]", /no arguments meet/],
  ])("refuses %j", (approval, message) => {
    expect(refusalOf(() => rulesOf(approval))).toMatch(message);
  });
});
