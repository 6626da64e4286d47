import fc from "fast-check";
import { expect, test } from "vitest";
import { defuse } from "../../../src/adapters/slack/escape.js";
import { plainBlocks, render } from "../../../src/adapters/slack/render.js";
import { checkBlocks, pingsIn } from "../../support/slack/blocks.js";
import { card, required, setUp } from "./harness.js";

const PINGS = "<!channel> <!here|here> <!everyone> <!subteam^S00000001|@x> <@S00000001> <@&S1> @here";

test("Markdown: tables: a table goes to Slack as Markdown, untouched", () => {
  const markdown = "| a | b |\n|---|---|\n| [runbook](https://example.com/r?a=1&b=2) | **bold** |\n\n> 1 < 2";
  expect(render({ kind: "text", markdown }, String)[0]?.blocks).toEqual([
    { type: "markdown", text: markdown },
  ]);
});

test("code is untouched unless it would ping", () => {
  const code = "```html\n<!DOCTYPE html><!-- a && b --><b>&lt;</b>\n```\nand `List<T>`";
  expect(defuse(code)).toBe(code);
  const lookalikes = "```\nList<@NonNull String> a; where id = @channel_id or @here_at\n```";
  expect(defuse(lookalikes)).toBe(lookalikes);
  expect(defuse("_@here_ `<@U1|a>`")).toBe("_@\u200bhere_ `<\u200b@U1|a>`");
});

test("people and channels stay live in prose, but not in code", async () => {
  const { slack, adapter, ana, channel, newThread, parcel } = await setUp();
  const to = await newThread();
  const sent = parcel(to, `<@${ana}>, see <#${channel}|x> and \`<@U0000CODE>\``);
  await adapter.post(sent);
  expect(sent.part.blocks).toMatchObject([{ text: expect.stringContaining(`<#${channel}>`) }]);
  expect(slack.messages(to)).toMatchObject([{ pings: [ana] }]);
});

test("no text pings a channel or group, wherever it is put, and all of it stays readable", async () => {
  const { newThread, postAll } = await setUp();
  const to = await newThread();
  for (const markdown of [PINGS, `\`${PINGS}\``, `\`\`\`\n${PINGS}\n\`\`\``]) {
    await postAll(to, { kind: "text", markdown });
  }
  const choices = [{ id: "c.1.o0", label: "<!channel>" }];
  const seen = await postAll(to, card({ markdown: PINGS, details: PINGS, footer: PINGS, choices }));
  expect(seen.map(({ pings }) => pings)).toEqual([[], [], [], []]);
  for (const { text } of seen) expect(text).toContain(PINGS);
});

test("no mixture of token pieces pings a channel or group", () => {
  const pieces = ["<", ">", "!", "@", "|", "`", "```\n", "\n", " ", "\\", "&lt;", "<@U1", "<!", "<@"];
  const words = ["here", "channel", "subteam^S1", "S1", "x".repeat(290)];
  const texts = fc.array(fc.constantFrom(...pieces, ...words), { maxLength: 14 }).map((all) => all.join(""));
  fc.assert(
    fc.property(texts, (markdown) => {
      const sent = render({ kind: "text", markdown }, String).flatMap(({ text, blocks }) => [
        text,
        ...blocks.map((block) => (block.type === "markdown" ? block.text : "")),
      ]);
      const pings = sent.flatMap((text) => pingsIn(text, { bareWords: true }));
      expect(pings.filter((id) => id === "everyone" || id.startsWith("S"))).toEqual([]);
    }),
    { seed: 7, numRuns: 3000 },
  );
});

test("a card pings its Slack approvers, and only names the groups in its footer", async () => {
  const { slack, ana, oncall, newThread, postAll } = await setUp();
  const finance = slack.setGroup("finance", []);
  const footer = `Needs <@&${oncall}>, <@&S0UNKNOWN> or <@123456789012345678>.`;
  const [seen] = await postAll(
    await newThread(),
    card({ footer, notify: [ana, finance, "123456789012345678"] }),
  );
  expect(seen?.pings).toEqual([ana, finance]);
  expect(seen?.text).toContain("Needs @oncall, @S0UNKNOWN or @123456789012345678.");
});

test("Splitting: code fence: each message of a long code block has its fences", async () => {
  const { newThread, postAll } = await setUp();
  const lines = Array.from({ length: 2000 }, (_, index) => `print(${index} < 9)`);
  const seen = await postAll(await newThread(), {
    kind: "text",
    markdown: `\`\`\`py\n${lines.join("\n")}\n\`\`\``,
  });
  expect(seen.length).toBeGreaterThan(2);
  for (const { text } of seen) expect(text).toMatch(/^```py\n[^`]+\n```$/);
  expect(seen.flatMap(({ text }) => text.split("\n").slice(1, -1))).toEqual(lines);
});

test("text that grows when it is escaped still fits, and an empty answer still posts", async () => {
  const { newThread, postAll } = await setUp();
  const seen = await postAll(await newThread(), { kind: "text", markdown: "<!x ".repeat(2700) });
  expect(seen.flatMap(({ text }) => text.match(/<!x/g))).toHaveLength(2700);
  expect(await postAll(await newThread(), { kind: "text", markdown: " " })).toMatchObject([{ text: "…" }]);
});

test("Markdown that Slack will not take arrives as rich text", async () => {
  const { ana, newThread, postAll } = await setUp();
  const markdown = `${"# Heading\n".repeat(60)}${PINGS} <@${ana}>`;
  expect(await postAll(await newThread(), { kind: "text", markdown })).toMatchObject([
    { text: markdown.replaceAll("# ", ""), pings: [ana] },
  ]);
});

test("Markdown: tables: one that is too long for Slack keeps its links and bold text", async () => {
  const { newThread, postAll } = await setUp();
  const rows = "| [runbook](https://example.com/r) | **late** |\n".repeat(200);
  const markdown = `| The document to read | The state of the order |\n|---|---|\n${rows}`;
  const [seen] = await postAll(await newThread(), { kind: "text", markdown });
  expect(seen?.text.match(/runbook \| late/g)).toHaveLength(200);
});

test("rich text keeps styles, links, lists and code", () => {
  const markdown =
    "## Plan\n- **a _b_** [c](https://x.com/?a=1&b=2) [d](d.md)\n  - `<e>` in <#C1>\n```py\nf(*g*)\n```\n```\n```";
  const text = (text: string, style?: object) => ({ type: "text", text, ...(style && { style }) });
  expect(plainBlocks(required(render({ kind: "text", markdown }, String)[0]))).toMatchObject([
    {
      type: "rich_text",
      elements: [
        {
          type: "rich_text_section",
          elements: [
            text("Plan", { bold: true }),
            text("\n- "),
            text("a ", { bold: true }),
            text("b", { bold: true, italic: true }),
            text(" "),
            { type: "link", text: "c", url: "https://x.com/?a=1&b=2" },
            text(" d\n  - "),
            text("<e>", { code: true }),
            text(" in "),
            { type: "channel", channel_id: "C1" },
          ],
        },
        { type: "rich_text_preformatted", elements: [{ type: "text", text: "f(*g*)" }] },
      ],
    },
  ]);
});

test("Slack takes any Markdown as rich text", () => {
  const pieces = [
    "```",
    "\n",
    " ",
    "    ",
    "# ",
    "*",
    "**",
    "`",
    "[",
    "](",
    ")",
    "|",
    "---",
    "> ",
    "http://",
    "a",
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((all) => all.join(""));
  fc.assert(
    fc.property(texts, (markdown) => {
      for (const part of render({ kind: "text", markdown }, String)) {
        checkBlocks(JSON.parse(JSON.stringify(plainBlocks(part))), 50);
      }
    }),
    { seed: 7, numRuns: 2000 },
  );
});

test("Approval: large card: details are whole and verbatim, and the buttons retire", async () => {
  const { slack, adapter, newThread, postAll } = await setUp();
  const to = await newThread();
  const details = `  "a": "*b* &amp; <c>",\n`.repeat(600) + "x😀".repeat(7000);
  const seen = await postAll(to, card({ details }));
  expect(seen.map(({ buttons }) => buttons.length)).toEqual([...Array(seen.length - 1).fill(0), 2]);

  const decided = adapter.render(card({ details, footer: "Approved. ".repeat(150), controls: [] }));
  const shown = decided.flatMap(({ blocks }) =>
    blocks.flatMap((block) => (block.type === "rich_text" ? block.elements : [])),
  );
  const pieces = shown.flatMap(({ elements }) =>
    elements.map((leaf) => (leaf.type === "text" ? leaf.text : "")),
  );
  expect(pieces.join("")).toBe(details);
  expect(pieces.filter((piece) => /\p{Surrogate}/u.test(piece))).toEqual([]);
  expect(decided).toHaveLength(seen.length);
  for (const [index, part] of decided.entries()) {
    await adapter.edit({ to, key: `k.${index}`, part }, required(seen[index]).id);
  }
  expect(slack.messages(to).flatMap(({ buttons }) => buttons)).toEqual([]);
  expect(slack.messages(to).at(-1)?.text).toContain("Approved.");
});

test.each([4, 5, 100])("any of %i choices can be picked", async (count) => {
  const { slack, intake, ana, newThread, postAll } = await setUp();
  const choices = Array.from({ length: count }, (_, index) => ({
    id: `${index}`.padStart(75, "c"),
    label: `${index}`.padEnd(75, "&"),
  }));
  const controls = [{ id: "c.1.other", label: "Other…" }];
  const seen = required((await postAll(await newThread(), card({ kind: "question", choices, controls })))[0]);
  expect(seen.buttons).toEqual([...choices, ...controls].map(({ label }) => label));
  await slack.click(ana, seen, required(choices.at(-1)).label);
  expect(intake.events.at(-1)).toMatchObject({ controlId: choices.at(-1)?.id });
});
