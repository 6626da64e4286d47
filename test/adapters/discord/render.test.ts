import fc from "fast-check";
import { describe, expect } from "vitest";
import { card, firstTime, type Office, present, test } from "./harness.js";

async function shown({ send, lobby, textsAt }: Office, markdown: string) {
  await send(lobby, { kind: "text", markdown });
  return textsAt(lobby);
}

const codeIn = (texts: string[]) =>
  texts.flatMap((text) => [...text.matchAll(/```\w*\n(.*?)\n```/gs)].map(([, code]) => code));

describe("answers", () => {
  test("Splitting: code fence: each message closes and reopens it", async ({ office }) => {
    const code = Array.from({ length: 300 }, (_, line) => `const value${line} = ${line};`).join("\n");
    const texts = await shown(office, `\`\`\`ts\n${code}\n\`\`\``);
    expect(texts.length).toBeGreaterThan(2);
    for (const text of texts) expect(text).toMatch(/^```ts\n[^`]+\n```$/);
    expect(codeIn(texts).join("\n")).toBe(code);
  });

  test("Splitting: streamed overflow: full messages stay as they are while the text grows", ({ office }) => {
    const render = (words: number) =>
      office.adapter.render({ kind: "text", markdown: "word ".repeat(words) });
    expect(render(1000)).toHaveLength(3);
    expect(render(1000)[0]).toEqual(render(500)[0]);
  });

  test("Markdown: tables: they are aligned, or listed where a cell holds a link", async ({ office }) => {
    const plain = "| Item | Qty |\n|---|---|\n| Tea | 2 |";
    const linked = "| Doc |\n|---|\n| [runbook](https://example.com/r) |";
    expect(await shown(office, `${plain}\n\n${linked}`)).toEqual([
      "```\nItem  Qty\n----  ---\nTea   2\n```\n\n- **Doc:** [runbook](https://example.com/r)",
    ]);
  });

  test.for([
    ["**bold** _it_ [a](https://example.com)\n> quote", "**bold** _it_ [a](https://example.com)\n> quote"],
    ["#### Deep", "### Deep"],
    ["![chart](https://example.com/c.png)", "[chart](https://example.com/c.png)"],
    ["- [x] done\n- [ ] open", "- ☑ done\n- ☐ open"],
    ["a || b || c and `a || b`", "a \\|\\| b \\|\\| c and `a || b`"],
    ["~~~py title=a\n#### x\n~~~", "```py\n#### x\n```"],
    ["````md\n```js\n```\n````", "```md\n```js\n```\n```"],
    ["```js\nunfinished", "```js\nunfinished\n```"],
    ["1. Run:\n   ```sh\n   ls\n   ```\n2. Done", "1. Run:\n   ```sh\n   ls\n   ```\n2. Done"],
    [
      "Run:\n\n    a = b * c * d\n\n      __init__\n\nDone",
      "Run:\n\n```\na = b * c * d\n\n  __init__\n```\n\nDone",
    ],
    ["[https://example.com/a](https://example.com/a).", "<https://example.com/a>."],
    ["[see https://a.com](<https://b.com/x_(y)>)", "see https://a.com (<https://b.com/x_(y)>)"],
    [" \n", "…"],
  ])("%j shows as %j", async ([markdown = "", expected], { office }) => {
    expect(await shown(office, markdown)).toEqual([expected]);
  });

  test("a fence inside code cannot end it", ({ office }) => {
    const [part] = office.adapter.render({ kind: "text", markdown: "`````\n```\n````\n`````" });
    expect(part?.content.match(/```/g)).toHaveLength(2);
  });

  test("nothing in a post, a preview or an edit pings", async ({ office }) => {
    const { discord, adapter, ann, lobby, parcel } = office;
    const loud = `@everyone @here <@${ann}> <@&${discord.setGroup("ops", [ann])}>`;
    await adapter.preview(parcel(lobby, loud), undefined);
    await adapter.edit(parcel(lobby, `${loud}!`), await adapter.post(parcel(lobby, loud)));
    expect(discord.messages(lobby).map(({ pings }) => pings)).toEqual([[], []]);
  });
});

describe("cards", () => {
  test("a card pings the Discord users and roles that it is to notify, and nobody else", async ({
    office,
  }) => {
    const { discord, ann, bob, lobby, heard, send } = office;
    const [ops, named] = [discord.setGroup("ops", []), discord.setGroup("named", [])];
    await discord.dm(ann, "after the roles");
    await heard("after the roles");
    const footer = `<@${bob}> and <@&${named}> @everyone`;
    await send(
      lobby,
      card({ details: "amount: 5", footer, notify: [ann, ops, ann, "U012AB3CD", discord.workspace] }),
    );
    expect(discord.messages(lobby)).toMatchObject([
      {
        text: `Run \`refund\`?\n\`\`\`\namount: 5\n\`\`\`\n${footer}\n<@${ann}> <@&${ops}>`,
        pings: [ann, ops],
        buttons: ["Approve", "Deny with reason…"],
      },
    ]);
  });

  test("Approval: large card: all of it is shown, with the buttons last", async ({ office }) => {
    const { discord, lobby, send, textsAt } = office;
    const details = Array.from({ length: 200 }, (_, line) => `  key${line}: "**not bold** ||shown||"`).join(
      "\n",
    );
    const notify = Array.from({ length: 150 }, (_, index) => discord.addPerson(`P${index}`));
    await send(lobby, card({ details, notify, footer: "f".repeat(1500) }));
    const messages = discord.messages(lobby);
    expect(codeIn(textsAt(lobby)).join("\n")).toBe(details);
    expect(messages.flatMap(({ pings }) => pings)).toEqual(notify);
    expect(messages.filter(({ buttons }) => buttons.length > 0)).toEqual([messages.at(-1)]);
  });

  test("details lose no character, whatever their lines", ({ office }) => {
    const run = fc.tuple(fc.constantFrom("a", " ", "😀", "\n", "b\n"), fc.nat(2500));
    fc.assert(
      fc.property(fc.array(run, { maxLength: 5 }), (runs) => {
        const details = runs.map(([text, count]) => text.repeat(count)).join("");
        const texts = office.adapter.render(card({ details })).map(({ content }) => content);
        expect(texts.filter((text) => text.length > 2000 || /\p{Surrogate}/u.test(text))).toEqual([]);
        expect(codeIn(texts).join("").replaceAll("\n", "")).toBe(details.replaceAll("\n", ""));
      }),
      { seed: 1 },
    );
  });

  test.for([
    [4, 2],
    [5, 2],
    [26, 3],
    [100, 5],
  ])("%i choices and five controls take %i rows", async ([count = 0, rows], { office }) => {
    const { discord, adapter, lobby, send } = office;
    const many = (length: number, prefix: string) =>
      Array.from({ length }, (_, index) => ({
        id: `${prefix}${index}`.padEnd(75, "-"),
        label: `${index}`.padEnd(75, prefix),
      }));
    const content = card({ choices: many(count, "o"), controls: many(5, "c") });
    await send(lobby, content);
    expect(present(adapter.render(content)[0]).components).toHaveLength(present(rows));
    expect(discord.messages(lobby)[0]?.buttons).toEqual(
      [...content.choices, ...content.controls].map(({ label }) => label),
    );
  });
});

describe("checklists", () => {
  const plan = (title: string, status: "running" | "done" = "running") => ({
    kind: "plan" as const,
    title: "T".repeat(100),
    steps: Array.from({ length: 20 }, (_, index) => ({ id: String(index), title, status })),
    markdown: "m".repeat(200),
  });

  test("the largest is one whole message, edited in place", async ({ office }) => {
    const { discord, adapter, lobby, send } = office;
    const title = "s".repeat(80);
    const [id] = await send(lobby, plan(title));
    expect(discord.messages(lobby)).toMatchObject([{ steps: Array(20).fill({ title, status: "running" }) }]);
    await adapter.edit(
      { to: lobby, key: "k", part: present(adapter.render(plan(title, "done"))[0]) },
      present(id),
    );
    expect(discord.messages(lobby)).toMatchObject([
      { steps: Array(20).fill({ title, status: "done" }), text: expect.stringMatching(/T{100}.*m{200}$/s) },
    ]);
  });

  test("titles stay text, and are cut only if their escapes do not fit", async ({ office }) => {
    const { discord, adapter, ann, lobby, send } = office;
    expect(adapter.render(plan("a_b *c*\n[d](https://e) <@1>"))[0]?.content).toContain(
      "▶️ a\\_b \\*c\\* \\[d](https\\://e) \\<@1>\n",
    );
    await send(lobby, {
      ...plan("*".repeat(80)),
      title: "_".repeat(100),
      markdown: `<@${ann}>${"||".repeat(85)}`,
    });
    expect(discord.messages(lobby)).toMatchObject([
      { pings: [], steps: Array(20).fill({ title: expect.stringMatching(/^\*{20,}…$/), status: "running" }) },
    ]);
  });
});

describe("files", () => {
  const file = { kind: "file", name: "report.csv", text: "\ufeffcity\r\nZürich\n", markdown: "" } as const;

  test("one arrives unchanged, and once although the reply was lost", async ({ office }) => {
    const { discord, adapter, lobby } = office;
    const parcel = { to: lobby, key: "k", part: present(adapter.render(file)[0]) };
    discord.faults = firstTime({ type: "lost_reply" });
    await expect(adapter.post(parcel)).rejects.toThrow("failed");
    await adapter.edit(parcel, await adapter.post(parcel));
    expect(discord.messages(lobby)).toMatchObject([
      { text: "", files: [{ name: file.name, text: file.text }] },
    ]);
  });

  test("where Discord refuses one, the channel is told why", async ({ office }) => {
    const { discord, general, lobby, send, textsAt } = office;
    await send(lobby, { ...file, text: "x".repeat(10 * 2 ** 20 + 1) });
    discord.setOverwrites(general, { [discord.botId]: { deny: ["attachFiles"] } });
    await send(lobby, file);
    expect(textsAt(lobby)).toEqual([
      expect.stringMatching(/report.csv.*larger than/),
      expect.stringMatching(/report.csv.*Attach Files/),
    ]);
  });
});

test("prose pings only whom it is to notify, in the message that they are to read", async ({ office }) => {
  const { discord, ann, bob, lobby, send } = office;
  const notify = [ann, discord.botRoleId, discord.workspace];
  await send(lobby, { kind: "text", markdown: `Ask <@${bob}>, @everyone.`, notify });
  await send(lobby, { kind: "notice", markdown: `<@${ann}>, <@${bob}>: it is time.`, notify: [ann] });
  expect(discord.messages(lobby)).toMatchObject([
    {
      text: `Ask <@${bob}>, @everyone.\n\n<@${ann}> <@&${discord.botRoleId}>`,
      pings: [ann, discord.botRoleId],
    },
    { text: `<@${ann}>, <@${bob}>: it is time.`, pings: [ann] },
  ]);
});

test("a footer's roles read as roles, and whom it names is not named again", async ({ office }) => {
  const { discord, ann, bob, lobby, heard, send } = office;
  const [ops, quiet] = [discord.setGroup("ops", []), discord.setGroup("quiet", [])];
  await discord.dm(ann, "after the roles");
  await heard("after the roles");
  const footer = `<@${ops}>, <@${quiet}>, <@${ann}>, <@${discord.workspace}>`;
  await send(lobby, card({ markdown: "Run?", footer, notify: [ops, ann, bob] }));
  expect(discord.messages(lobby)).toMatchObject([
    { text: `Run?\n\n<@&${ops}>, <@&${quiet}>, <@${ann}>, everyone\n<@${bob}>`, pings: [ops, ann, bob] },
  ]);
});
