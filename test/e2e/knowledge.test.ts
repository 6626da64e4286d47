import { describe, expect, it } from "vitest";
import { previewCitations, withSources } from "../../src/agent/turn/citations.js";
import { redisServerPath } from "../support/redis.js";
import { call, lastText, PLATFORMS, stage } from "../support/scene.js";

const files = {
  "knowledge/handbook.md":
    "---\nurl: https://wiki.example/handbook\n---\n# Handbook\n\n## Refunds\n\nRefunds take five days.",
  "knowledge/hr/pay.md": "# Pay\n\nSalaries are reviewed in March.",
};
const search = (query: string) => call("search_knowledge", { query });
const markdown = (text: string) => [
  { name: "leave.md", mimeType: "text/markdown", bytes: Buffer.from(text) },
];

describe("citations", () => {
  const sources = [
    { id: "doc-a1", file: "a.md", label: "a.md > One" },
    { id: "doc-b2", file: "docs/b.pdf", label: "docs/b.pdf, page 2", url: "https://x.example/b (1)" },
  ];

  it.each([
    [
      "Yes [doc-b2]. No [doc-a1, doc-b2].",
      "Yes [1]. No [2, 1].\n\nSources:\n1. [docs/b.pdf, page 2](https://x.example/b%20%281%29)\n2. a.md > One",
    ],
    ["Made up [doc-ffffff].", "Made up [doc-ffffff]."],
    ["Use `div[doc-a1]` or `[doc-none]`.", "Use `div[doc-a1]` or `[doc-none]`."],
    [
      "So [doc-a1]:\n```css\ndiv[doc-type], a[doc-a1] {}\n```",
      "So [1]:\n```css\ndiv[doc-type], a[doc-a1] {}\n```\n\nSources:\n1. a.md > One",
    ],
    ["Write:\n```\nSources:\n- x.md\n```", "Write:\n```\nSources:\n- x.md\n```"],
    ["See a.md.", "See a.md.\n\nSources:\n1. a.md > One"],
    [
      "Ninety days.\n\nSources:\n1. terms.pdf\n2. a.md",
      "Ninety days.\n\nNot among the passages that I retrieved:\n1. terms.pdf\n\nSources:\n1. a.md > One",
    ],
    ["Nothing used, items[0].", "Nothing used, items[0]."],
    ["See data.md, old-a.md and a.mdx.", "See data.md, old-a.md and a.mdx."],
    ["Yes【doc-a1】, [doc\u2011a1].", "Yes [1], [1].\n\nSources:\n1. a.md > One"],
    ["Yes [doc-a1](https://x.example).", "Yes [1].\n\nSources:\n1. a.md > One"],
    ["See [doc-77](https://x.example).", "See [doc-77](https://x.example)."],
    [
      "Yes.\n\nSources:\n- The handbook [doc-a1]\n[doc-a1]\n- [doc-ffffff]",
      "Yes.\n\nNot among the passages that I retrieved:\n- [doc-ffffff]\n\nSources:\n1. a.md > One",
    ],
    [
      "Yes.\n\nSources:\n1. terms.pdf\n\nAsk me more!",
      "Yes.\n\nNot among the passages that I retrieved:\n1. terms.pdf\n\nAsk me more!",
    ],
  ])("in %j are checked against what was retrieved", (reply, shown) => {
    expect(withSources(reply, sources, ["doc-a1"])).toBe(shown);
  });

  it("are not looked for where no search was made", () => {
    const reply = "See [doc-42] and [doc-none].\n\nSources:\n- memory [doc";
    expect([withSources(reply, [], undefined), previewCitations(reply, [], undefined)]).toEqual([
      reply,
      reply,
    ]);
  });

  it("leave a list in the middle of an answer alone, however many dashes it has", () => {
    const reply = `Ask for:\n\nReferences:\n${"- Name - role - phone\n".repeat(40)}\nCall them.\n\nThen decide.`;
    expect(withSources(reply, sources, [])).toBe(reply);
  });

  it.each(["[doc-b2]", "【doc\u2011b2】", "[doc-b2](https://x.example)"])(
    "never show half of %s while streaming",
    (marker) => {
      const reply = `Yes ${marker}. More`;
      for (let end = 0; end <= reply.length; end++) {
        expect("Yes [1]. More".startsWith(previewCitations(reply.slice(0, end), sources, []))).toBe(true);
      }
    },
  );
});

describe.each(PLATFORMS)("documents on %s", (platform) => {
  it("answer a question with their source, and a miss mentions the channel's expert", async () => {
    const scene = await stage({
      platform,
      files,
      yaml: ({ carol }) => `channels: {support: {expert: ${carol}}}`,
    });
    scene.script(
      search("refund time"),
      (asked) => `Five days ${/\[doc-\w+\]/.exec(lastText(asked))} or ten [doc-000000].`,
      search("xylophone"),
      "No idea.",
      search("refunds for pets"),
      "They do not say [doc-none].",
    );
    const answer = await scene.see(
      await scene.chat.mention(scene.alice, scene.support, "how long do refunds take?"),
      "Five days",
    );
    expect(answer.text).toMatch(
      /^Five days \[1\] or ten \[doc-000000\]\.\n\nSources:\n1\. \[handbook\.md > Handbook > Refunds\]\(<?https:\/\/wiki\.example\/handbook>?\)$/,
    );

    const miss = await scene.see(
      await scene.chat.mention(scene.alice, scene.support, "xylophones?"),
      "found nothing on this",
    );
    expect(miss.pings).toEqual([scene.carol]);
    const thread = await scene.chat.mention(scene.alice, scene.support, "refunds for pets?");
    await scene.see(thread, "found nothing on this");
    expect(scene.texts(thread)[0]).toBe("They do not say.");
  });
});

it("keeps a limited folder to its channels, and with no model answers with the best passages", async () => {
  const scene = await stage({ files, model: false, yaml: "knowledge: {folders: {hr: {channels: [ops]}}}" });
  const ask = async (channel: string) =>
    (
      await scene.see(
        await scene.chat.mention(scene.alice, channel, "when are salaries reviewed?"),
        "No model",
      )
    ).text;
  expect(await ask(scene.ops)).toMatch(/hr\/pay\.md > Pay\nSalaries are reviewed in March/);
  expect(await ask(scene.support)).toMatch(/^No model is set[^\n]*$/);
});

it.skipIf(!redisServerPath)(
  "adds, replaces and removes a document from chat, with an admin's approval, in the store",
  async () => {
    const scene = await stage({ store: "redis", yaml: ({ carol }) => `admins: [${carol}]` });
    const { chat, alice, carol, support } = scene;
    const found = async () =>
      (
        await scene.see(
          await chat.mention(alice, support, "run search_knowledge query=leave"),
          "search_knowledge",
        )
      ).text;
    async function change(answer: ReturnType<typeof call>, text?: string) {
      scene.script(answer, (asked) => `Model saw: ${lastText(asked)}`);
      const thread = await chat.mention(alice, support, "update the documents", {
        files: text ? markdown(text) : [],
      });
      const card = await scene.card(thread);
      expect(card.pings).toContain(carol);
      await chat.click(alice, card, "Approve");
      await chat.click(carol, card, "Approve");
      await scene.see(thread, `Approved by <@${carol}>.`);
      await scene.see(thread, /Model saw: (Saved|Removed)/);
    }

    await change(call("save_document", { attachment: "leave.md" }), "Leave is 25 days.");
    expect(await found()).toContain("25 days");
    await change(call("save_document", { attachment: "leave.md" }), "Leave is 30 days.");
    await scene.restart();
    expect(await found()).toMatch(/leave\.md\nLeave is 30 days\.\n```$/);
    await change(call("remove_document", { path: "leave.md" }));
    expect(await found()).not.toContain("days");
  },
);
