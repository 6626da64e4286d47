import { describe, expect, it } from "vitest";
import { parseSettings } from "../../src/config/settings.js";
import { DEFAULT_POLICY } from "../../src/ports/settings.js";
import { declaredTools } from "../../src/tools/declared/index.js";
import { fromTool } from "../../src/tools/definitions.js";
import { Registry } from "../../src/tools/registry.js";
import { lookupTool, refundTool } from "../support/tools.js";
import { refundKeys, refusalOf } from "./support.js";

/** The entry's first line is line 3 of the file. */
const fileWith = (entry: string) => `tools:\n  refund:\n${entry.replace(/^/gm, "    ")}`;
const entryOf = (entry: string) => parseSettings(fileWith(entry)).tools.get("refund");
const rules = (...each: string[]) => `approval:\n${each.map((rule) => `  - ${rule}`).join("\n")}`;
const total = (keys: string, more = "") => `{whenTotal: {${keys}}, allowSelf: false${more}}`;

describe("reading the keys", () => {
  it("reads them all", () => {
    expect(parseSettings(`tools:\n  a:${refundKeys()}`).tools.get("a")).toEqual({
      title: "Refund {amount} EUR of order {order}",
      preview: { tool: "billing__order", args: { id: "{order}" } },
      subject: ["order"],
      undo: { tool: "billing__cancel_refund", args: { id: "{result.id}" }, withinMs: 3_600_000 },
      approval: [
        {
          when: [],
          whenTotal: {
            of: ["amount"],
            by: [["order"]],
            byRequester: false,
            withinMs: 86_400_000,
            bounds: [{ test: "gt", value: 100 }],
          },
          policy: { ...DEFAULT_POLICY, approvers: ["S012AB3CD"] },
        },
        { when: [], policy: { ...DEFAULT_POLICY, grantMs: 3_600_000 } },
      ],
    });
  });

  it("reads a placeholder with no quotes, and keeps other values' types", () => {
    expect(
      entryOf("title: {note} # a comment\nundo: {tool: a, args: {id: {result.id}, all: [{order}, 5, 007]}}"),
    ).toMatchObject({
      title: "{note}",
      undo: { args: { id: "{result.id}", all: ["{order}", 5, "007"] } },
    });
  });

  it("leaves a tool's own keys of those names alone", () => {
    const declaration = `description: d
parameters: {title: string, preview: string, undo: string}
http:
  method: POST
  url: https://example.com/
  body:
    title: a {title} #b
    subject:
    undo: "{preview} {undo}"`;
    expect(() => entryOf(declaration)).not.toThrow();
  });

  it.each([
    ["title: {amount} refund", /:3: .*braces in "quotes"/],
    ["title: {customer.name} refund", /:3: .*braces in "quotes"/],
    ["title: Refund: {order}", /:3: .*in "quotes"/],
    ["title: Refund #{order}", /:3: title is misread.*"quotes"/],
    ["title: Refund order # {order}", /:3: title is misread.*"quotes"/],
    ["title: #{order}", /:3: title is misread.*"quotes"/],
    ["title: Refund {{ order }}", /title holds \{\{ order \}\}.*Write \{order\}/],
    ["preview:\n  tool: a\n  args:\n    id: #{order}", /:6: id is misread.*"quotes"/],
    ['preview: {tool: a, args: {id: "{{order}}"}}', /preview\.args\.id holds.*Write \{order\}/],
    ["preview: {tool: a, args: {order}}", /args is "\{order\}", but must be a section/],
    ["preview: {tool: a, id: 1}", /preview\.id is not a known key.*under args/],
    ["preview: lookup", /preview is "lookup", but must be a section such as \{tool/],
    ["preview:", /:3: tools\.refund\.preview is empty/],
    ["preview: {}", /preview names no tool/],
    ["undo:\ntool: a", /undo is empty.*indent/],
    ["subject:", /subject is empty/],
    ["subject: {order}", /Leave the braces out/],
    ["subject: order, amount", /Put several in brackets/],
    [rules("whenTotal:\n    quorum: 1"), /:4: .*whenTotal is empty/],
    [rules(total("")), /whenTotal tests nothing/],
    [rules(total("gt: 1")), /has no window.*within: 24h/],
    [rules(total("of: , within: 1h, gt: 1")), /of is empty.*leave of out to count calls/],
    [rules("whenTotal: {within: 1h, gt: 1}", "approvers: S012AB3CD"), /:4: .*whenTotal with no policy/],
    [rules("{when: {a: 1}, whenTotal: {within: 1h, gt: 1}}", "quorum: 1"), /when and a whenTotal with no/],
  ])("refuses %j", (entry, message) => {
    expect(refusalOf(() => entryOf(entry))).toMatch(message);
  });
});

describe("a rule with a total", () => {
  const over = (bound: number, keys = "within: 1h", more = "") =>
    total(`of: amount, gt: ${bound}, ${keys}`, more);

  it.each([
    [[total("of: amount, within: 1h, gt: 100, lt: 50")]],
    [[total("of: amount, within: 1h, lt: 0")]],
    [[total("within: 1h, lt: 1")]],
    [[total("within: 1h, gt: 1, lt: 2")]],
    [[total("of: amount, within: 1h, lt: 50", ", when: {amount: {gt: 100}}")]],
    [["grant: 1h", over(100)]],
    [[over(100), over(1000)]],
    [[over(100, "within: 24h"), over(100, "within: 1h, by: [order, requester]")]],
    [[over(100), "{when: {amount: {gt: 500}}, quorum: 1}"]],
    [[total("within: 1h, gt: 0"), "never"]],
  ])("can never apply in %j", (each) => {
    expect(refusalOf(() => entryOf(rules(...each)))).toMatch(
      `:${3 + each.length}: tools.refund.approval can never apply`,
    );
  });

  it.each([
    [[over(1000), over(100), "never"]],
    [[over(100), over(1000, "within: 24h")]],
    [[over(100, "within: 1h, by: order"), over(1000)]],
    [[over(100, "within: 1h, by: requester"), over(1000)]],
    [[over(100, "within: 1h", ", when: {order: 1}"), over(1000)]],
    [[over(100), total("within: 1h, gt: 200")]],
    [[over(100), "{when: {amount: {gt: 50}}, quorum: 1}"]],
    [[total("within: 24h, lt: 5"), total("within: 1h, lt: 3")]],
    [["{when: {amount: {gt: 100}}, quorum: 1}", over(100)]],
    [["whenTotal: {within: 1h, gt: 9}", over(100)]],
  ])("can apply in %j", (each) => {
    expect(entryOf(rules(...each))?.approval).toHaveLength(each.length);
  });
});

describe("at start", () => {
  function start(yaml: string, own: Parameters<typeof refundTool>[0] = {}) {
    const settings = parseSettings(yaml);
    const tools = [
      refundTool(own),
      lookupTool(),
      refundTool({ name: "cancel" }),
      ...declaredTools(settings, {}, "."),
    ];
    return new Registry(tools.map(fromTool), undefined, settings);
  }
  const PREVIEW = "preview: {tool: lookup, args: {order: {order}}}";

  it.each([
    ["title: Refund {amout}", /title uses \{amout\}, but there is no amout among .*\(order, amount, note\)/],
    ["title: Refund {order.id}", /title uses \{order\.id\}, but there is no id in a value of type number/],
    ["title: Refund {result.id}", /title uses \{result\.id\}, but only an undo/],
    ["subject: [order, id]", /subject names id, but there is no id/],
    ["preview: {tool: lookup, args: {order: {result}}}", /preview uses \{result\}, but only an undo/],
    ["preview: {tool: lokup}", /preview names lokup, but there is no such tool/],
    ["preview: {tool: cancel, args: {order: 1}}", /preview names cancel, which is a write/],
    ["preview: {tool: lookup}", /preview gives lookup no order, which it requires/],
    ["preview: {tool: lookup, args: {order: null}}", /preview gives lookup no order/],
    [
      "preview: {tool: lookup, args: {order: 1, id: 1}}",
      /preview has args that do not fit lookup: there is no id/,
    ],
    ["undo: {tool: lookup, args: {order: 1}}", /undo names lookup, which is a read/],
    ["undo: {tool: cancel, args: {order: {id}}}", /undo uses \{id\}.*\{result\.NAME\}/],
    ["effect: read\nundo: {tool: cancel, args: {order: 1}}", /undo is never offered/],
    [rules(total("of: sum, within: 1h, gt: 1")), /approval: "whenTotal" adds up sum, but there is no sum/],
    [rules(total("of: amout, within: 1h, gt: 1")), /there is no amout.*leave "of" out to count calls/],
    [rules(total("by: user, within: 1h, gt: 1")), /groups by user.*or requester/],
  ])("refuses %j", (entry, message) => {
    const refusal = refusalOf(() => start(fileWith(entry)));
    expect(refusal).toMatch(/^errand\.yaml: tools\.refund\./);
    expect(refusal).toMatch(message);
  });

  it.each([
    ["lookup: {enabled: false}", /names lookup, which is disabled/],
    ['"*": {approval: always}', /names lookup, which can need approval/],
    ["lookup: {approval: {when: {order: 7}, quorum: 1}}", /names lookup, which can need approval/],
  ])("refuses a preview beside %s", (other, message) => {
    expect(refusalOf(() => start(`${fileWith(PREVIEW)}\n  ${other}`))).toMatch(message);
  });

  it.each([
    `${fileWith("preview: {tool: lookup, args: {order: 1}}")}\n  lookup: {approval: {when: {order: 7}, quorum: 1}}`,
    `${fileWith(`${PREVIEW}\nenabled: false`)}\n  lookup: {enabled: false}`,
    fileWith("undo: {tool: cancel, args: {order: {result.id}, note: 'Undoes {order}'}}"),
    fileWith("undo: {tool: billing__cancel}"),
    'tools: {"*": {title: "{any}"}, billing__refund: {subject: any}}',
  ])("takes %j", (yaml) => {
    expect(() => start(yaml)).not.toThrow();
  });

  it("lists every fault of a declared tool with its line, whatever its name", () => {
    const yaml = `tools:\n  my__pay:\n    description: d\n    command: x\n    title: Pay {sum}\n    subject: id`;
    expect(refusalOf(() => start(yaml))).toMatch(
      /:5: tools\.my__pay\.title uses.*\n.*:6: tools\.my__pay\.subject names/,
    );
  });

  it("checks an author's own, unless the settings replace them", () => {
    const own = { title: "{sum}", undo: { tool: "cancl", args: () => ({}) } };
    expect(refusalOf(() => start("", own))).toMatch(
      /tool "refund", title uses \{sum\}.*\n.*"refund", undo names cancl/,
    );
    expect(() => start(fileWith("title: Refund\nundo: {tool: cancel, args: {order: 1}}"), own)).not.toThrow();
  });

  it("keeps the fingerprint of a declaration, with or without these keys", () => {
    const released = `tools:
  pay:
    description: Pay.
    parameters: {id: integer}
    http: {method: POST, url: "https://example.com/{id}", body: {note: "{a.b}"}}`;
    const prints = [released, `${released}\n    title: Pay {id}\n    subject: id`].map(
      (yaml) => start(yaml).traits("pay")?.fingerprint,
    );
    expect(prints).toEqual(["4240c8c6a1232fa0", "4240c8c6a1232fa0"]);
  });
});
