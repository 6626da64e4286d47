import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { describe, expect, test } from "vitest";
import type { Directory } from "../../src/adapters/discord/directory.js";
import { render as renderDiscord } from "../../src/adapters/discord/render.js";
import { render as renderSlack } from "../../src/adapters/slack/render.js";
import { showFields, textBlock, visible } from "../../src/agent/approvals/arguments.js";
import type { Card } from "../../src/ports/content.js";
import { messageBody } from "../support/discord/bodies.js";
import { checkBlocks, pingsIn } from "../support/slack/blocks.js";
import { card } from "./slack/harness.js";

const noRoles = { role: () => undefined } as unknown as Directory;

/** The Markdown of each message, once the platform's rules have been checked. */
const RENDERERS = {
  slack: (content: Card) =>
    renderSlack(content, String).map(({ blocks }) => {
      checkBlocks(blocks as never, 50);
      const text = blocks.flatMap((block) => (block.type === "markdown" ? block.text : [])).join("\n\n");
      expect(pingsIn(text, { bareWords: true })).toEqual([]);
      return text;
    }),
  discord: (content: Card) =>
    renderDiscord(content, noRoles).map((part) => {
      messageBody.parse(part);
      return part.content.replace(/[ \u200b]+$/, "");
    }),
};

const parser = new MarkdownIt();
/** What a reader sees, less the white space that a cut may take. A mark that formats would be missing. */
const seenIn = (messages: string[]) =>
  squeezed(
    messages
      .flatMap((text) => parser.parse(text, {}))
      .flatMap((token) => token.children ?? token)
      .map(({ content }) => content)
      .join(""),
  );
const squeezed = (text: string) => text.replace(/[\s\u200b]/g, "");

const PIECES = [
  ...[
    "*a*",
    "__",
    "~~~",
    "``",
    "||",
    "\\",
    "|-|\n",
    "> ",
    "- [x] ",
    "1. ",
    "#### ",
    "    ",
    "\n",
    "😀",
    "word ",
  ],
  ...["<@U1>", "<!here>", "@everyone", "<#C1|x>", "&lt;", "![a](https://b.c)", "<https://a.b|c>", "\u202e"],
];
const texts = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map((all) => `x${all.join("")}x`);
const cardWith = (note: string, preview: string, footer = "End") =>
  card({ markdown: "Run", readable: `${showFields({ note })}\n\n${textBlock(preview)}`, footer });

describe.each(Object.entries(RENDERERS))("%s", (_, render) => {
  function expectLiteral(note: string, preview: string) {
    const fencesSpelled = (text: string) => text.replace(/`{3,}/g, (run) => "\\u0060".repeat(run.length));
    const expected = fencesSpelled(visible(`RunNote:${note}${preview}End`));
    expect(seenIn(render(cardWith(note, preview)))).toBe(squeezed(expected));
  }

  test("a value and a preview read as they are", () => {
    fc.assert(fc.property(texts, texts, expectLiteral), { seed: 1, numRuns: 300 });
  });

  test.each([PIECES.join("."), "Plain words - 1. Then more.", "`*a* <b> ", "x"])(
    "32,000 characters of %j are whole",
    (text) => expectLiteral(text.repeat(32_000 / text.length), "as it *stands*"),
  );

  test("an outcome in the footer moves nothing between messages", () => {
    const outcome = `Approved. It failed: ${"no ".repeat(200)}`.trim();
    const ends = [1000, 1200, 1500, 1900, 2500, 3900, 8900, 9100, 10_900];
    for (const preview of ends.map((length) => "a preview\n".repeat(length / 10))) {
      const [asked, decided] = ["Waiting.", outcome].map((footer) =>
        render(cardWith("a", preview, footer)).map((text) => text.replace(footer, "")),
      );
      expect(decided).toEqual(asked);
    }
  });
});

test("Slack's notification is the title, as plain text", () => {
  expect(renderSlack(card({ title: "Pay <@U1> & *co*" }), String)).toMatchObject([
    { text: "Pay &lt;\u200b@U1&gt; &amp; *co*" },
  ]);
});
