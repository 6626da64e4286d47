import fc from "fast-check";
import markdownIt from "markdown-it";
import { expect, it } from "vitest";
import { showFields } from "../../../src/agent/approvals/arguments.js";
import { literal } from "../../../src/util/wording.js";

const markdown = markdownIt({ html: true });

it.each([
  [{ orderId: 7, dry_run: false, note: null }, "**Order id:** 7\n**Dry run:** false\n**Note:** null"],
  [{ reason: "Arrived broken: see photo (2)." }, "**Reason:** Arrived broken: see photo (2)."],
  [
    { to: "", path: " /tmp", text: "[a](b) <@U1> :100:" },
    '**To:** `""`\n**Path:** `" /tmp"`\n**Text:** `[a](b) <@U1> :100:`',
  ],
  [{ body: 'Dear Ann,\n\nIt is "done".' }, '**Body:**\n```\nDear Ann,\n\nIt is "done".\n```'],
  [{ iban: "DE\u202e12\u200b" }, "**Iban:** `DE\\u202e12\\u200b`"],
  [{ tags: ["a", "b"], names: ["a, b"] }, "**Tags:** a, b\n**Names › 1:** a, b"],
  [{ items: [{ sku: "T1" }], meta: {} }, "**Items › 1 › Sku:** T1\n**Meta:** `{}`"],
])("shows %j as fields", (args, shown) => {
  expect(showFields(args)).toBe(shown);
});

it("shows people as names, and keeps an id that may be something else", () => {
  const glosses = [
    ["<@U1>", "@Bob"],
    ["U012AB3CD", "@Ann"],
  ];
  expect(showFields({ to: "<@U1>", owner: "U012AB3CD", text: "ask <@U1>" }, glosses)).toBe(
    "**To:** @Bob\n**Owner:** @Ann (`U012AB3CD`)\n**Text:** `ask @Bob`",
  );
});

it("lets no text format itself, hide itself or pass for another field", () => {
  const piece = fc.constantFrom(
    ..."ab 1*_`~[]()<>!#&;:\\|-=\n",
    "```",
    "**Amount:** 1",
    "&lt;",
    "<!--",
    "\n\n",
  );
  fc.assert(
    fc.property(fc.array(piece, { minLength: 1, maxLength: 12 }), (pieces) => {
      const text = pieces.join("");
      const html = markdown.render(showFields({ note: text, amount: 9 }));
      expect(html.match(/<(?!\/|p>|pre>|code>)[^>]*>/g)).toEqual(["<strong>", "<strong>"]);
      const visible = markdown.utils.unescapeAll(html.replace(/<[^>]*>/g, "").replaceAll("\\", "\\\\"));
      expect(visible.replaceAll("\\u0060", "`")).toContain(text);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

it("lets no value in a title read as another", () => {
  expect(markdown.renderInline(literal("&#49;00 for R&D"))).toBe("&amp;#49;00 for R&amp;D");
});
