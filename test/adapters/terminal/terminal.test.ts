import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { createTerminalAdapter } from "../../../src/adapters/terminal/index.js";
import { FORMS } from "../../../src/agent/approvals/forms.js";

const to = { platform: "terminal", channel: "terminal" };
const text = (markdown) => ({ kind: "text", markdown });
const parcel = (key, part) => ({ to, key, part });
const approval = (id) => ({
  kind: "approval",
  markdown: "**Run** `refund`?",
  details: "order: 4521\namount: 80",
  footer: "Waiting",
  notify: [],
  choices: [],
  controls: [
    { id: `${id}.approve`, label: "Approve" },
    { id: `${id}.reason`, label: "Deny with a reason", form: FORMS.reason },
  ],
});
const question = (labels) => ({
  kind: "question",
  markdown: "How many?",
  footer: "",
  notify: [],
  choices: labels.map((label, index) => ({ id: `q.${index}`, label })),
  controls: [],
});

async function open({ tty = false, cards = [], ...options } = {}) {
  const input = Object.assign(new PassThrough(), { isTTY: tty });
  const output = Object.assign(new PassThrough({ encoding: "utf8" }), { isTTY: tty, columns: 20 });
  const adapter = createTerminalAdapter({ input, output, ...options });
  const chat = {
    adapter,
    input,
    output,
    cards,
    busy: false,
    inspections: 0,
    events: [],
    printed: "",
    onEvent() {},
    sent: () =>
      chat.events.map((event) => [event.controlId, event.text].filter(Boolean).join(": ") || event.type),
    async type(lines) {
      input.end(lines);
      await adapter.closed;
      return chat.sent();
    },
  };
  output.on("data", (chunk) => {
    chat.printed += chunk;
  });
  await adapter.start({
    async accept(event) {
      chat.onEvent(event);
      chat.events.push(event);
      return true;
    },
    async inspect() {
      chat.inspections++;
      return { busy: chat.busy, cards: chat.cards };
    },
  });
  return chat;
}

beforeEach(() => {
  vi.stubEnv("TERM", "xterm");
  vi.stubEnv("NO_COLOR", "");
});
afterEach(() => vi.unstubAllEnvs());

describe("piped input", () => {
  test("each line is a direct message, whatever its encoding marks and line ends", async () => {
    const chat = await open();
    expect(await chat.type("\ufeffhi\r\n\r\nhi\r\nlast")).toEqual(["hi", "hi", "last"]);
    expect(new Set(chat.events.map((event) => event.key)).size).toBe(3);
    expect(chat.events[0]).toMatchObject({
      addressed: true,
      place: { ...to, direct: true },
      person: { id: "terminal", name: userInfo().username },
    });
    expect(chat.printed).toBe("");
  });

  test("a line waits for the answer to the one before, and closing waits for the last", async () => {
    const chat = await open();
    chat.onEvent = () => {
      chat.busy = true;
    };
    const done = chat.type("one\ntwo\n");
    for (const count of [1, 2]) {
      await expect.poll(() => chat.busy).toBe(true);
      const seen = chat.inspections;
      await expect.poll(() => chat.inspections).toBeGreaterThan(seen + 1);
      expect(chat.events).toHaveLength(count);
      expect(chat.adapter.isReady()).toBe(true);
      chat.busy = false;
    }
    expect(await done).toEqual(["one", "two"]);
  });

  test.each(["quit", "EXIT"])("%s ends the chat", async (word) => {
    expect(await (await open()).type(`quit my job\n${word}\nmore\n`)).toEqual(["quit my job"]);
  });

  test("a line that cannot be stored fails the run", async () => {
    const chat = await open();
    chat.onEvent = () => {
      throw new Error("store down");
    };
    await expect(chat.type("hi\n")).rejects.toThrow("store down");
  });

  test("a closed output ends the chat", async () => {
    const chat = await open();
    chat.output.destroy(new Error("EPIPE"));
    await chat.adapter.closed;
    expect(chat.adapter.isReady()).toBe(false);
  });
});

describe("answers", () => {
  test("streamed text is printed once, wherever the previews end", async () => {
    const chat = await open();
    const answer = "Hi <@terminal> 😀\r\n\r\na < b";
    for (let end = 1; end <= answer.length; end++) {
      await chat.adapter.preview(parcel("k", text(answer.slice(0, end))));
    }
    await chat.adapter.edit(parcel("k", text(answer)), "k");
    await chat.adapter.edit(parcel("k", text(answer)), "k");
    expect(chat.printed).toBe(`Hi ${userInfo().username} 😀\n\na < b\n\n`);
    expect(await chat.adapter.find(to, "k", 0)).toBe("k");
    expect(await chat.adapter.find(to, "other", 0)).toBeUndefined();
  });

  test("an answer that diverged, or began in another process, is printed whole", async () => {
    const chat = await open();
    const id = await chat.adapter.preview(parcel("k", text("It is 5")));
    await chat.adapter.edit(parcel("k", text("It is 6.")), id);
    await chat.adapter.edit(parcel("old", text("From before.")), "old");
    expect(chat.printed).toBe("It is 5\n\nIt is 6.\n\nFrom before.\n\n");
  });

  test("a notice has its Markdown resolved", async () => {
    const chat = await open();
    const markdown = "- **a\\_b** &lt; [docs](https://e.com)\n\n```\nx *y*\n```";
    await chat.adapter.post(parcel("k", { kind: "notice", markdown }));
    expect(chat.printed).toBe("- a_b < docs (https://e.com)\n\n    x *y*\n\n");
  });

  test("no control character gets through by any field", async () => {
    const bad = "a\u001b[2J\u009b\u0007\r\b\u202e&#13;&#x202e;z";
    const card = {
      ...question([bad]),
      markdown: `${bad} \`${bad}\`\n\n    ${bad}`,
      details: bad,
      footer: bad,
    };
    const chat = await open({ greeting: bad, suggestions: [{ title: bad, command: bad }], cards: [card] });
    await chat.adapter.preview(parcel("k", text(bad)));
    await chat.adapter.whisper(to, "terminal", bad, "w");
    expect(chat.printed).toContain("a\\u001b[2J\\u009b\\u0007\\u000d\\u0008\\u202e");
    expect(chat.printed.replaceAll("\n", "")).toMatch(/^[ -~]+$/);
  });
});

describe("numbers", () => {
  test("waiting cards are shown at the start, numbered after the tour and each other", async () => {
    const chat = await open({
      greeting: "Hello.",
      suggestions: [{ title: "Look", command: "run look" }, { title: "Restart" }],
      cards: [approval("a"), approval("b")],
    });
    const card = "Run `refund`?\n    order: 4521\n    amount: 80\nWaiting\n";
    expect(chat.printed).toBe(
      `Hello.\n\n  1. Look: run look\n  2. Restart\n\n${card}  3. Approve\n  4. Deny with a reason\n\n${card}  5. Approve\n  6. Deny with a reason\n\n`,
    );
    expect(await chat.type("1\n2\n5\n3\n7\napprove")).toEqual([
      "run look",
      "2",
      "b.approve",
      "a.approve",
      "7",
      "approve",
    ]);
  });

  test("a form takes the next line, refuses too much, and is cancelled by an empty one", async () => {
    const chat = await open({ cards: [approval("a")] });
    expect(await chat.type(`2\n\n2\n${"x".repeat(501)}\nquit\n`)).toEqual(["a.reason: quit"]);
    expect(chat.printed).toContain("the most is 500");
  });

  test("a choice's label is a message, and is never another choice's number", async () => {
    const chat = await open({ cards: [question(["2", "4", "5"])] });
    expect(chat.printed).toBe("How many?\n  1. 2\n  3. 4\n  5. 5\n\n");
    expect(await chat.type("2\n3\n5")).toEqual(["2", "q.1", "5"]);
  });

  test("a decided card prints its footer and frees its numbers", async () => {
    const chat = await open({ cards: [approval("a")] });
    chat.printed = "";
    chat.cards = [approval("b")];
    await chat.adapter.edit(
      parcel("a", { ...approval("a"), footer: "Approved by <@terminal>", controls: [] }),
      "a",
    );
    expect(chat.printed).toBe(`Approved by ${userInfo().username}\n\n`);
    await chat.adapter.post(parcel("b", approval("b")));
    expect(await chat.type("1")).toEqual(["b.approve"]);
  });

  test("the number of a card that is gone presses nothing", async () => {
    const chat = await open({ cards: [approval("a")] });
    chat.cards = [];
    expect(await chat.type("1")).toEqual(["1"]);
  });
});

describe("cards", () => {
  const refund = (id) => ({
    ...approval(id),
    title: "Refund 80",
    markdown: "**Refund 80**",
    readable: "**Order:** 4521\n**Note:**\n```\n*a*\n\nb\n```",
  });
  const body = "Refund 80\n    Order: 4521\n    Note:\n        *a*\n        \n        b\n";
  const finished = { ...refund("a"), footer: "Done. Until 5.", controls: [{ id: "a.undo", label: "Undo" }] };
  const editable = (...fields) => ({
    ...approval("a"),
    controls: [
      { id: "a.edit", label: "Edit…", form: { ...FORMS.edit, fields } },
      { id: "a.deny", label: "Deny" },
    ],
  });
  const field = (name, value, more = {}) => ({ name, label: name, value, optional: false, ...more });

  test("fields are shown, and again when the card's words or controls change", async () => {
    const chat = await open();
    await chat.adapter.post(parcel("k", refund("a")));
    await chat.adapter.edit(parcel("k", refund("a")), "k");
    await chat.adapter.edit(parcel("k", refund("b")), "k");
    const items = (first) => `Waiting\n  ${first}. Approve\n  ${first + 1}. Deny with a reason\n\n`;
    expect(chat.printed).toBe(body + items(1) + body + items(3));
    await chat.adapter.edit(parcel("k", { ...refund("b"), markdown: "Another waits." }), "k");
    expect(chat.printed).toContain("Another waits.");
  });

  test("Undo comes with the footer alone, under a number that Approve did not have", async () => {
    const chat = await open();
    await chat.adapter.post(parcel("k", refund("a")));
    chat.printed = "";
    await chat.adapter.edit(parcel("k", finished), "k");
    expect(chat.printed).toBe("Done. Until 5.\n  3. Undo\n\n");
    chat.cards = [finished];
    expect(await chat.type("1\n3")).toEqual(["1", "a.undo"]);
  });

  test("a card that changes later is named, unless it has only lost its Undo", async () => {
    const chat = await open();
    await chat.adapter.post(parcel("k", finished));
    await chat.adapter.post(parcel("t", text("Refunded.")));
    chat.printed = "";
    for (const footer of ["Done.", "Done. Undone."]) {
      await chat.adapter.edit(parcel("k", { ...finished, footer, controls: [] }), "k");
    }
    expect(chat.printed).toBe("Refund 80\nDone. Undone.\n\n");
  });

  test("at the start, a finished card is only recalled", async () => {
    expect((await open({ cards: [finished] })).printed).toBe("Refund 80\nDone. Until 5.\n  1. Undo\n\n");
  });

  test("a form asks field by field, and again after an answer that cannot be right", async () => {
    const card = editable(
      field("order", "4521"),
      field("method", "card", { options: ["card", "credit"] }),
      field("tag", "x", { optional: true }),
      field("note", "a\nb", { multiline: true }),
    );
    const chat = await open({ cards: [card] });
    await chat.type(`1\n/clear\n\ncash\ncredit\n/clear\n${"x".repeat(3001)}\nquit\\\n\\\nnow\n`);
    expect(chat.events.map(({ controlId, values }) => [controlId, values])).toEqual([
      ["a.edit", { method: "credit", tag: "", note: "quit\n\nnow" }],
    ]);
    expect(chat.printed).toMatch(
      /Enter keeps.*\/clear.*\/cancel.*order \[4521\]:.*needs a value.*method \(card, credit\) \[card\]:.*one of card, credit.* {4}a\n {4}b.*the most is 3000/s,
    );
  });

  test.each([
    [false, "1\n5\n/cancel\n2\n"],
    [true, "\u0003"],
  ])("a form that is cancelled sends nothing (TTY: %s)", async (tty, keys) => {
    const chat = await open({ tty, cards: [editable(field("order", "1"), field("amount", "2"))] });
    if (tty) {
      chat.input.write("1\r5\r");
      await expect.poll(() => chat.printed).toContain("amount [2]:");
    }
    chat.input.write(keys);
    await expect.poll(() => chat.printed).toContain("Cancelled.");
    await expect.poll(chat.sent).toEqual(tty ? [] : ["a.deny"]);
  });
});

describe("a TTY", () => {
  test("lines are taken while Errand works; Ctrl-C stops the work, then quits", async () => {
    const chat = await open({ tty: true });
    chat.busy = true;
    chat.input.write("half\u0003more\r");
    await expect.poll(chat.sent).toEqual(["more"]);
    chat.input.write("\u0003");
    await expect.poll(chat.sent).toEqual(["more", "stop"]);
    chat.busy = false;
    chat.input.write("\u0003");
    await chat.adapter.closed;
    expect(chat.events).toHaveLength(2);
  });

  test("Ctrl-D quits, and a reply that is still due is printed", async () => {
    const chat = await open({ tty: true });
    chat.input.write("\u0004");
    await chat.adapter.closed;
    await chat.adapter.post(parcel("k", text("Late.")));
    expect(chat.printed).toContain("Late.\n\n");
  });

  test("the prompt and what is being typed are drawn again under the output", async () => {
    vi.stubEnv("NO_COLOR", "1");
    const chat = await open({ tty: true });
    const work = new AbortController();
    const working = chat.adapter.showWorking(to, work.signal);
    chat.input.write("hi");
    await expect.poll(() => chat.printed.endsWith("hi")).toBe(true);
    await chat.adapter.preview(parcel("k", text("日本語日本語日本語日本語")));
    chat.printed = "";
    await chat.adapter.preview(parcel("k", text("日本語日本語日本語日本語!")), "k");
    const clearRow = "\u001b[1G\u001b[0J";
    expect(chat.printed).toBe(`\u001b[1A${clearRow}本語!\n${clearRow}working… > hi\u001b[14G`);
    work.abort();
    await working;
    expect(chat.printed.endsWith(`${clearRow}> hi\u001b[5G`)).toBe(true);
  });

  test("a paste that wraps leaves no gap between the output and the prompt", async () => {
    const chat = await open({ tty: true });
    chat.input.write("x".repeat(30));
    await expect.poll(() => chat.printed).toContain("x".repeat(30));
    await chat.adapter.preview(parcel("k", text("Hi")));
    expect(chat.printed).toContain("Hi\n\n\u001b[1A");
  });

  test("colour is used, and a failure to send leaves the chat open", async () => {
    const chat = await open({ tty: true });
    chat.onEvent = () => {
      throw new Error("store down");
    };
    chat.input.write("hi\r");
    await expect.poll(() => chat.printed).toContain("\u001b[31mThat was not sent (store down).");
    expect(chat.adapter.isReady()).toBe(true);
  });
});

test("a checklist is printed once, and then only its changes", async () => {
  const chat = await open();
  const plan = (first, markdown = "") => ({
    kind: "plan",
    title: "Book",
    steps: [
      { id: "a", title: "Find a\nroom", status: first },
      { id: "b", title: "Confirm\u001b", status: "pending" },
    ],
    markdown,
  });
  await chat.adapter.post(parcel("k", plan("running")));
  await chat.adapter.edit(parcel("k", plan("running")), "k");
  await chat.adapter.edit(parcel("k", plan("failed", "Nothing was **booked**.")), "k");
  expect(chat.printed).toBe(
    "Book\n  [>] Find a room (running)\n  [ ] Confirm\\u001b (pending)\n\n" +
      "  [!] Find a room (failed)\nNothing was booked.\n\n",
  );
});

test("a file is saved once, over nothing and inside its directory, or the reason is printed", async () => {
  const root = await mkdtemp(join(tmpdir(), "errand-files-"));
  onTestFinished(() => rm(root, { recursive: true }));
  const filesDirectory = join(root, "files");
  const file = (name, text) => ({ kind: "file", name, text, markdown: "Sales" });
  const chat = await open({ filesDirectory });
  await chat.adapter.post(parcel("a", file("report.csv", "\ufeffé\r\n")));
  await chat.adapter.post(parcel("b", file("report.csv", "second")));
  await chat.adapter.edit(parcel("b", file("report.csv", "second")), "b");
  await chat.adapter.post(parcel("c", file("..", "")));
  await chat.adapter.post(parcel("d", file("売上.csv", "third")));
  const first = join(filesDirectory, "report.csv");
  expect((await readdir(filesDirectory)).sort()).toEqual(["_.", "report-2.csv", "report.csv", "売上.csv"]);
  expect(await readFile(first, "utf8")).toBe("\ufeffé\r\n");
  expect(chat.printed).toContain(`Sales\nSaved ${first}\n\n`);

  const binary = { mimeType: "image/png", bytes: Buffer.of(0x89, 0, 0xff) };
  await chat.adapter.post(parcel("e", { ...file("chart.png", ""), binary }));
  expect(await readFile(join(filesDirectory, "chart.png"))).toEqual(binary.bytes);

  const blocked = await open({ filesDirectory: first });
  await blocked.adapter.post(parcel("a", file("report.csv", "")));
  expect(blocked.printed).toContain("Could not save report.csv (EEXIST");
});
