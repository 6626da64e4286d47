import { buffer, text } from "node:stream/consumers";
import type { Page } from "playwright-core";
import { describe, expect, it } from "vitest";
import { drawApart } from "../../../src/charts/apart.js";
import { ToolFile, z } from "../../../src/index.js";
import type { ToolSource } from "../../../src/tools/source.js";
import { ownAccounts, PASTED, SECRET } from "../../support/own-accounts.js";
import { call, calls, stage } from "../../support/scene.js";
import { gate, lookupTool, refundTool } from "../../support/tools.js";
import { clientOf, TOKEN } from "../http/support.js";
import { slowServer } from "../slow-server.js";
import { chromiumPath, openTab, overflowing } from "./browser.js";

const YAML = `
http: {console: true}
tools: {refund: {approval: {approvers: ["web:bob", "web:carol"], quorum: 2}}}`;
const NO_CHROMIUM = "No Chromium was found. Put chromium on PATH, or name a browser in ERRAND_TEST_CHROMIUM.";

async function openConsole({
  yaml = YAML,
  refund = refundTool(),
  lookup = lookupTool(),
  hasAccounts = false,
  hasTouch = false,
  toolSource = undefined as ToolSource | undefined,
} = {}) {
  const scene = await stage({
    toolSource,
    ...(hasAccounts && ownAccounts({ needsSignIn: true })),
    yaml,
    env: { ERRAND_API_TOKEN: TOKEN, PORT: "0" },
    tools: [refund, lookup, refundTool({ name: "charge" })],
  });
  const { origin, port } = new URL(String(scene.logs.find(({ msg }) => msg === "listening")?.url));
  return { scene, refund, port, page: await openTab(origin, { hasTouch }) };
}

async function type(page: Page, label: string, value: string) {
  await page.getByLabel(label, { exact: true }).fill(value);
  await page.keyboard.press("Enter");
}

const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
const visit = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).click();
const see = (page: Page, wanted: string | RegExp, within = "main") =>
  expect.poll(() => page.locator(within).innerText()).toMatch(wanted);

async function pressAs(page: Page, person: string, name: string) {
  await page.getByLabel("Speaking as").selectOption(person);
  await press(page, name);
}

if (!chromiumPath && process.env.CI === "true") it("has a browser in CI", () => expect.fail(NO_CHROMIUM));
else if (!chromiumPath) {
  const rule = "!".repeat(72);
  process.stderr.write(`\n${rule}\nThe console's browser tests are SKIPPED.\n${NO_CHROMIUM}\n${rule}\n`);
}

describe.skipIf(!chromiumPath)("the console in a browser", { timeout: 90_000 }, () => {
  it("drops a conversation that is reset, but not another's open card", async () => {
    const { scene, page } = await openConsole();
    scene.script(call("refund", { order: 4521, amount: 30 }));
    await type(page, "Token", TOKEN);
    await type(page, "Message", "Refund my teapot");
    await see(page, "Order: 4521");
    await page.getByLabel("Speaking as").selectOption("bob");
    await type(page, "Message", "reset");
    await see(page, /Order: 4521.*starts afresh/s);
    expect(await page.locator("main").innerText()).not.toContain("teapot");
    await page.reload();
    await see(page, /starts afresh.*Order: 4521/s);

    // The entry that closes alice's card is cleared before this tab can read it.
    const reconnect = gate();
    await page.route("**/api/**/events?*", (route) => reconnect.opened.then(() => route.continue()));
    await page.reload();
    await see(page, "Order: 4521");
    await clientOf(page.url()).conversation("console").say("alice", "reset");
    reconnect.open();
    await expect.poll(() => page.getByRole("log").getByRole("button").count()).toBe(0);
  });

  it("lets no gesture press a card that was not under it when it began", async () => {
    const { scene, page, refund } = await openConsole({ yaml: "http: {console: true}", hasTouch: true });
    const chat = clientOf(page.url()).conversation("console");
    const orders = [1, 2, 3, 4, 5, 6];
    scene.script(...orders.map((order) => call("refund", { order, amount: order })));
    await page.clock.install();
    await page.setViewportSize({ width: 700, height: 500 });
    await type(page, "Token", TOKEN);
    await type(page, "Message", "Refund them all");

    const approve = (order: number) =>
      page.locator(".card.open", { hasText: `Order: ${order}` }).getByRole("button", { name: "Approve" });
    const whenAwake = (order: number) => expect.poll(() => approve(order).isEnabled()).toBe(true);
    const answers: string[] = [];
    page.on("request", (request) => request.url().includes("/interactions/") && answers.push(request.url()));
    /** Has the gesture go on, at the worst place, once the next card is there. Only its first press may count. */
    async function expectOnePress(order: number, begin: () => Promise<void>, goOn: () => Promise<void>) {
      await whenAwake(order);
      await begin();
      await approve(order + 1).waitFor();
      await goOn();
      await whenAwake(order + 1);
      expect(answers).toHaveLength(order);
      expect(refund.runs.map((run) => run.order)).toEqual(orders.slice(0, order));
    }

    await expectOnePress(
      1,
      () => approve(1).click(),
      async () => {
        // However slow the double click is.
        await whenAwake(2);
        await approve(2).hover();
        await page.mouse.down({ clickCount: 2 });
        await page.mouse.up({ clickCount: 2 });
      },
    );
    await expectOnePress(
      2,
      async () => {
        // So that the second tap is quick, however slow the machine is.
        await page.clock.pauseAt(Date.now() + 60_000);
        await approve(2).tap();
      },
      async () => {
        await approve(3).tap({ force: true });
        await page.clock.resume();
      },
    );
    await expectOnePress(
      3,
      async () => {
        await approve(3).focus();
        await page.keyboard.down("Enter");
      },
      async () => {
        await whenAwake(4);
        await approve(4).focus();
        await page.keyboard.down("Enter");
        await page.keyboard.up("Enter");
      },
    );

    // The button goes down on one card, which moves, and comes up on it again once it is at rest.
    await approve(4).hover();
    await page.mouse.down();
    await chat.say("bob", "stop");
    await see(page, /bob.*stop/s);
    await approve(4).hover();
    await whenAwake(4);
    await page.mouse.up();
    await whenAwake(4);
    expect(answers).toHaveLength(3);

    await approve(4).dblclick({ delay: 100 });
    await whenAwake(5);
    expect(refund.runs.map((run) => run.order)).toEqual([1, 2, 3, 4]);
  });

  it("tries again with the correction and as its sender, and stops only what runs", async () => {
    const { scene, page } = await openConsole();
    const [fail, limited] = [
      gate(),
      { status: 429, error: { message: "Slow down" }, headers: { "retry-after": "600" } },
    ];
    scene.script(
      () => fail.opened.then(() => limited),
      limited,
      call("refund", { order: 4521, amount: 20 }),
      { end: "stall" },
    );
    await type(page, "Token", TOKEN);
    await type(page, "Message", "Refund 30");
    await see(page, "Refund 30", "[role=log]");
    await type(page, "Message", "No, 20");
    await see(page, "No, 20", "[role=log]");
    fail.open();
    await pressAs(page, "bob", "Try again as alice");
    await press(page, "Approve");
    await see(page, "1 of 2 so far");
    expect(await page.locator(".said").last().innerText()).toMatch(/^alice.*Refund 30\nNo, 20$/s);

    await page.getByLabel("Speaking as").selectOption("alice");
    await type(page, "Message", "Think hard");
    await press(page, "Stop");
    await see(page, "Stopped.");
    await see(page, "1 of 2 so far", ".card.open");
  });

  it("says which calls are queued and which steps denied, and shows progress once", async () => {
    const { toolSource, finish } = slowServer();
    const { scene, page } = await openConsole({
      toolSource,
      yaml: "http: {console: true}\ntools: {charge: {approval: never}}",
    });
    const step = (tool: string) => ({ id: tool, purpose: tool, tool, args: { order: 2 } });
    scene.script(
      calls(["scan", {}], ["charge", { order: 1 }]),
      call("plan", { steps: [step("refund"), step("charge")] }),
      "Only charged.",
    );
    await type(page, "Token", TOKEN);
    await type(page, "Message", "Go");
    await see(page, /scan running.*charge queued/s, "[role=log]");
    await see(page, "Page 1 of 9", ".working");
    expect(await page.getByText("Page 1 of 9").count()).toBe(1);
    finish();
    await see(page, /refund\s+waiting\s+charge\s+queued/, "[aria-label=Plan]");
    await press(page, "Deny");
    await see(page, /refund\s+denied\s+charge\s+done.*1 of 2 done/s, "[aria-label=Plan]");
    await expect.poll(() => page.locator(".working").innerText()).toBe("");
  });

  it("signs in by link, lists conversations, and keeps each one's draft and place in the history", async () => {
    const { scene, page } = await openConsole();
    const box = page.getByLabel("Message", { exact: true });
    scene.script("Hello.");
    await page.goto(`${page.url()}#token=${TOKEN}`);
    await type(page, "Message", "First words");
    await see(page, "Hello.");
    expect(page.url()).not.toContain(TOKEN);
    await box.fill("Half a thought");
    await press(page, "New conversation");
    await type(page, "Name", "second");
    await see(page, "Ask Errand something");
    expect(await box.inputValue()).toBe("");
    await page.goBack();
    await see(page, "Hello.");
    await page.goForward();
    await type(page, "Message", "help");
    await see(page, "These commands");

    await visit(page, "Conversations");
    await see(page, /second.*help.*console.*First words.*2 conversations/s);
    await page.getByLabel("Find by name").fill("CONS");
    await see(page, /1 conversation$/);
    await page.reload();
    await page.getByRole("link", { name: "First words" }).click();
    await see(page, "Hello.");
    expect(await box.inputValue()).toBe("Half a thought");
  });

  it("shows each person only their own sign-in, form and answer, until it is shared", async () => {
    const { scene, page } = await openConsole({ hasAccounts: true });
    const speakAs = (person: string) => page.getByLabel("Speaking as").selectOption(person);
    async function expectHiddenFromBob() {
      await speakAs("bob");
      await see(page, "answer you privately");
      expect(await page.locator("main").innerText()).not.toMatch(/zebra|Sign in|Only for|Share/);
      await speakAs("alice");
    }
    const attach = call("attach_file", { name: `${SECRET}.txt`, text: "Zürich" });
    scene.script(call("tracker__file_report"), attach, `You have ${SECRET}.`);
    await type(page, "Token", TOKEN);
    await type(page, "Message", "File my report");
    expect(await page.getByRole("link", { name: "Sign in" }).getAttribute("href")).toContain(
      "tracker.example",
    );
    await expectHiddenFromBob();
    await press(page, "Paste address…");
    await page.getByLabel("The address that").fill(PASTED);
    await press(page, "Submit");
    await press(page, "Answer…");
    await type(page, "Team", "Billing");
    await see(page, /Only for alice\s+You have zebra/);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      press(page, `Download ${SECRET}.txt`),
    ]);
    expect(await text(await download.createReadStream())).toBe("Zürich");
    await expectHiddenFromBob();
    await press(page, "Share");
    await see(page, "Shared.");
    await speakAs("bob");
    await see(page, /Shared by @alice:\s+You have zebra/);
  });

  it("carries a request through a question and two approvals", async () => {
    const { scene, page, refund } = await openConsole();
    const finish = gate();
    async function* slowAnswer() {
      yield "The refund is ";
      await finish.opened;
      yield "**on its way**.";
    }
    scene.script(
      call("ask_user", { question: "Full or partial?", options: ["Full", "Partial"] }),
      call("refund", { order: 4521, amount: 30 }),
      { text: slowAnswer(), tokens: 700 },
    );

    await type(page, "Token", "wrong");
    await see(page, "That is not the token");
    await type(page, "Token", TOKEN);
    await see(page, "Ask Errand something");
    await type(page, "Message", "Refund order 4521");
    await press(page, "Other…");
    await page.getByRole("dialog").getByRole("textbox").fill("Thirty dollars");
    await press(page, "Submit");
    await see(page, /Thirty dollars.*Order: 4521\nAmount: 30/s);

    await pressAs(page, "alice", "Approve");
    await see(page, "Only for alice");
    await pressAs(page, "bob", "Approve");
    await see(page, "1 of 2 so far: @bob");
    expect(refund.runs).toEqual([]);

    await pressAs(page, "carol", "Approve");
    await see(page, "The refund is");
    finish.open();
    await see(page, "The refund is on its way.", "[role=log]");
    expect(await page.getByText("The refund is").count()).toBe(1);
    expect(await page.getByRole("log").getByRole("button").count()).toBe(0);
    expect(refund.runs).toEqual([{ order: 4521, amount: 30 }]);

    await visit(page, "Timeline");
    await see(page, "Message from alice");

    await press(page, "Sign out");
    await page.reload();
    await see(page, "Sign in to the console");
  });

  it("edits a card, shows what changed, allows more and undoes", async () => {
    let refunded = 0;
    const refund = refundTool({
      schema: z.object({
        order: z.number(),
        amount: z.number(),
        method: z.enum(["card", "voucher"]),
        note: z.string().optional(),
        urgent: z.boolean().optional(),
      }),
      title: "Refund {amount} EUR of order {order}",
      preview: () => ({ customer: "Ann Lee", refunded, remark: "The lid arrived in two pieces. ".repeat(4) }),
      undo: { tool: "charge", args: { order: "{order}", amount: "{amount}" } },
    });
    const yaml = `http: {console: true}
tools: {refund: {approval: {approvers: ["web:bob"], grant: 2h}}, charge: {approval: never}}`;
    const { scene, page } = await openConsole({ yaml, refund });
    const note = "Dear Ann,\r\nwe are sorry.";
    scene.script(call("refund", { order: 4521, amount: 69.8, method: "card", note }), "Refunded.");
    await type(page, "Token", TOKEN);
    await type(page, "Message", "Refund the teapot");
    await see(page, /Refund 69.8 EUR.*Amount: 69.8.*customer: Ann Lee/s, ".card.open");
    const sideways = (blocks: Element[]) =>
      blocks.filter((each) => each.scrollWidth > each.clientWidth).length;
    expect(await page.locator(".card pre").evaluateAll(sideways)).toBe(0);

    await press(page, "Edit…");
    expect(await page.getByLabel("Amount").inputValue()).toBe("69.8");
    expect(await page.getByLabel("Method").inputValue()).toBe("card");
    await type(page, "Amount", "lots");
    await see(page, /That edit was not taken.*amount: lots/s);
    await press(page, "Edit…");
    expect(await page.getByLabel("Amount").inputValue()).toBe("lots");
    await page.getByLabel("Method").selectOption("voucher");
    await press(page, "Cancel");
    await page.reload();
    await press(page, "Edit…");
    await type(page, "Amount", "100");
    await see(page, /Refund 100 EUR.*Method: voucher/s, ".card.open");

    refunded = 20;
    await pressAs(page, "bob", "Approve");
    await page.locator(".card.open ins").waitFor();
    expect(await page.locator(".card.open :is(del, ins)").allInnerTexts()).toEqual([
      expect.stringContaining("- refunded: 0"),
      expect.stringContaining("+ refunded: 20"),
    ]);
    expect(await page.getByRole("log").locator(".call").count()).toBe(0);
    await pressAs(page, "bob", "Allow for 2 hours");
    await see(page, "Refunded.", "[role=log]");
    expect(refund.runs).toEqual([{ order: 4521, amount: 100, method: "voucher", note }]);
    await press(page, "Undo");
    await see(page, "Undone at @bob's request");
    expect(await page.getByRole("log").getByRole("button").count()).toBe(0);

    await page.setViewportSize({ width: 340, height: 700 });
    expect(await overflowing(page)).toEqual([]);
  });

  it("keeps hostile text as text, and fits a phone", async () => {
    const html = `<img src=x onerror=alert(1)><script>alert(2)</script>${"W".repeat(90)}`;
    const reply = [
      html,
      "[a](javascript:alert(3)) [b](data:text/html,x) [c](//localhost/x) [d](/api) <vbscript:x>",
      "![logo](https://localhost/logo.png) [docs](https://localhost/docs) <mailto:a@localhost>",
      `| ${"column | ".repeat(12)}\n|${"--:|".repeat(12)}`,
      `\`\`\`html\n${html}\n\`\`\``,
    ].join("\n\n");
    const { scene, page } = await openConsole();
    const step = (id: string, tool: string) => ({ id, tool, purpose: html.slice(0, 80), args: { order: 1 } });
    scene.script(
      call("attach_file", { name: `${"n".repeat(70)}.txt`, text: html }),
      reply,
      call("ask_user", { question: html, options: ["<b>x</b>", html] }),
      call("plan", {
        title: html.slice(0, 100),
        steps: [step("a", "lookup"), { ...step("b", "refund"), args: { order: 1, note: html } }],
      }),
    );
    await page.setViewportSize({ width: 340, height: 700 });
    await type(page, "Token", TOKEN);
    await press(page, "New conversation");
    await page.getByLabel("Channel").fill("c".repeat(64));
    await type(page, "Name", "n".repeat(64));
    await see(page, "c".repeat(64));
    await press(page, "Add person");
    await type(page, "Name", "w".repeat(64));

    await type(page, "Message", html);
    await see(page, "Image: logo", "[role=log]");
    await type(page, "Message", "**as typed**");
    await page.getByRole("button", { name: "<b>x</b>" }).click();
    await see(page, /done.*waiting/s, "[aria-label=Plan]");
    await see(page, html, "[aria-label=Approval]");

    const log = page.getByRole("log");
    const hiddenBelow = (box: Element) => box.scrollHeight - box.scrollTop - box.clientHeight;
    await page.setViewportSize({ width: 340, height: 500 });
    await expect.poll(() => page.locator(".scroller").evaluate(hiddenBelow)).toBeLessThan(2);
    expect(await log.locator(".bubble").allInnerTexts()).toEqual([html, "**as typed**"]);
    expect(await log.locator("img, script").count()).toBe(0);
    expect(await log.locator("a").evaluateAll((links) => links.map((link) => link.href))).toEqual([
      "https://localhost/logo.png",
      "https://localhost/docs",
      "mailto:a@localhost",
    ]);
    const [download] = await Promise.all([page.waitForEvent("download"), log.getByText("Download").click()]);
    expect(await text(await download.createReadStream())).toBe(html);
    expect(await overflowing(page)).toEqual([]);
  });

  it("sends picked, dropped and pasted files, and shows a picture", async () => {
    const plot = {
      title: "Sales",
      labelAxis: "",
      valueAxis: "",
      labels: ["a"],
      series: [{ name: "n", values: [1] }],
    };
    const { png } = await drawApart({ type: "bar", ...plot }, new AbortController().signal);
    const lookup = lookupTool({ execute: () => new ToolFile("sales.png", png) });
    const { scene, page } = await openConsole({ lookup });
    scene.script(call("lookup", { order: 1 }), "There it is.");
    await page.setViewportSize({ width: 340, height: 700 });
    await type(page, "Token", TOKEN);
    const pick = async (name: string, buffer: Buffer) => {
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Attach")]);
      await chooser.setFiles({ name, mimeType: "text/plain", buffer });
    };

    await pick("huge.txt", Buffer.alloc(21_000_000));
    await press(page, "Send");
    await see(page, "huge.txt is over the limit of 20 MB");
    await press(page, "Remove huge.txt");

    await page.getByLabel("Message", { exact: true }).evaluate((box) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(90_000_000)], "film.mp4"));
      box.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer }));
    });
    await press(page, "Send");
    await see(page, "over the limit of 50 MB");
    await press(page, "Remove film.mp4");

    await pick("売上.txt", Buffer.from("picked"));
    await page.getByLabel("Message", { exact: true }).evaluate((box) => {
      const holding = (name: string) => {
        const data = new DataTransfer();
        data.items.add(new File([name], `${name}.txt`));
        return data;
      };
      box.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer: holding("dropped") }));
      box.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, clipboardData: holding("pasted") }));
    });
    await press(page, "Send");
    await see(page, /売上.txt.*dropped.txt.*pasted.txt.*There it is/s, "[role=log]");
    const sent = await Promise.all(lookup.contexts[0].attachments.map(({ read }) => read()));
    expect(sent.map(String)).toEqual(["picked", "dropped", "pasted"]);

    await expect
      .poll(() => page.getByAltText("sales.png").evaluate((img: HTMLImageElement) => img.naturalWidth))
      .toBe(1350);
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download sales.png")]);
    expect((await buffer(await download.createReadStream())).equals(png)).toBe(true);
    expect(await overflowing(page)).toEqual([]);
  });

  it("keeps a message through an outage, catches up after it, and can stop a turn", async () => {
    const { scene, page, port } = await openConsole();
    scene.script("Hello.", { end: "stall" });
    await type(page, "Token", TOKEN);
    await type(page, "Message", "First");
    await see(page, "Hello.", "[role=log]");

    await scene.stop();
    await type(page, "Message", "Second");
    await see(page, "Errand cannot be reached");
    await expect.poll(() => page.getByLabel("Message", { exact: true }).inputValue()).toBe("Second");

    await scene.restart({ env: { ERRAND_API_TOKEN: TOKEN, PORT: port } });
    await expect.poll(() => page.getByRole("alert").count()).toBe(0);
    await press(page, "Send");
    await press(page, "Stop");
    await see(page, /Hello\..*Second.*Stopped/s);
    expect(await page.locator(".bubble").allInnerTexts()).toEqual(["First", "Second"]);
    expect(await page.getByRole("alert").count()).toBe(0);
  });
});
