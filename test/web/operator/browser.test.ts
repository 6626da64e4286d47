import { text } from "node:stream/consumers";
import Papa from "papaparse";
import type { Page } from "playwright-core";
import { describe, expect, it } from "vitest";
import { call, stage } from "../../support/scene.js";
import { refundTool } from "../../support/tools.js";
import { chromiumPath, openTab, overflowing } from "../console/browser.js";
import { CONSOLE, TOKEN, WEB_ENV } from "../http/support.js";
import { COMPANY, RARE_APPROVER, seed, UNLUCKY } from "./seed.js";

const visit = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).first().click();
const see = (page: Page, wanted: string | RegExp) =>
  expect.poll(() => page.locator("main").innerText()).toMatch(wanted);
const rows = (page: Page, wanted: number) => expect.poll(() => page.locator("tbody tr").count()).toBe(wanted);

async function signIn(logs: Record<string, unknown>[]) {
  const page = await openTab(new URL(String(logs.find(({ msg }) => msg === "listening")?.url)).origin);
  await page.getByLabel("Token", { exact: true }).fill(TOKEN);
  await page.keyboard.press("Enter");
  return page;
}

describe.skipIf(!chromiumPath)("the operator's views in a browser", { timeout: 300_000 }, () => {
  it("find a failure under 300 newer conversations, and download one approver's records", async () => {
    const scene = await stage({ yaml: CONSOLE, env: WEB_ENV });
    await seed(scene.store(), COMPANY);
    const page = await signIn(scene.logs);
    await visit(page, "Timelines");
    await rows(page, 50);
    const first = await page.locator("tbody").innerText();
    expect(first).not.toContain(UNLUCKY.name);
    await visit(page, "Next page");
    await see(page, "First page");
    expect(await page.locator("tbody").innerText()).not.toBe(first);

    await page.getByLabel("State").selectOption("No answer");
    await see(page, /Ulla Unlucky\s+failed\s+The model's server refused my API key/);
    await page.reload();
    await rows(page, 1);
    await page.locator("tbody a").first().click();
    await see(page, /Message from Ulla Unlucky.*unauthorized.*refused my API key/s);
    await page.goBack();
    await rows(page, 1);
    await page.goBack();
    await rows(page, 50);

    await visit(page, "Audit");
    await page.getByLabel("Approver").fill("ångs");
    await rows(page, 40);
    await see(page, /\d{4}\s\d+:\d\d:\d\d\s[AP]M \w+.*bank__refund.*, Zoë Ångström/s);
    async function download(format: string) {
      const [file] = await Promise.all([
        page.waitForEvent("download"),
        page.getByText(`Download ${format}`).click(),
      ]);
      return text(await file.createReadStream());
    }
    const signed = Array(40).fill({ approverIds: expect.stringContaining(RARE_APPROVER.id) });
    expect(Papa.parse(await download("CSV"), { header: true, skipEmptyLines: true }).data).toMatchObject(
      signed,
    );
    expect(JSON.parse(await download("JSON"))).toHaveLength(40);
    await page.getByLabel("Tool").fill("nothing");
    await see(page, "No tool calls found");

    await visit(page, "Usage");
    await see(page, "39,994,000 tokens, costing 39.99");
    await page.getByLabel("By").selectOption("Model");
    await see(page, /gpt-5.4-mini.*qwen3/s);
  });

  it("keep hostile text as text, fit a phone, and turn red when the bot stops", async () => {
    const html = `<img src=x onerror=alert(1)>${"W".repeat(50)}`;
    const scene = await stage({
      yaml: ({ bob, carol }) =>
        `${CONSOLE}tools: {refund: {approval: {approvers: [${bob}, ${carol}], quorum: 2}}}`,
      env: WEB_ENV,
      tools: [refundTool({ title: "Refund {note}" })],
    });
    const { chat } = scene;
    const mallory = chat.addPerson(html);
    const refund = (order: number) => call("refund", { order, note: html });
    scene.script(refund(1), "Denied, then.", refund(2));
    const denied = await chat.mention(mallory, scene.support, "one");
    await chat.click(scene.bob, await scene.card(denied), "Approve");
    await chat.click(scene.carol, await scene.card(denied), "Deny");
    await scene.see(denied, "Denied, then.");
    await chat.click(
      scene.bob,
      await scene.card(await chat.mention(mallory, scene.support, "two")),
      "Approve",
    );

    const page = await signIn(scene.logs);
    await page.setViewportSize({ width: 340, height: 700 });
    for (const [view, wanted] of [
      ["Approvals", /Refund <img.*order\s+2.*Carol\s+Signed by Bob/s],
      ["Timeline", /Open in Slack.*Message from <img/s],
      ["Timelines", /<img.*waiting for approval/s],
      ["Audit", /Bob approved; Carol denied.*<img/s],
      ["Usage", /slack \/ <img/],
      ["Health", /Nothing has failed.*Slack, sending\s+ok/s],
    ] as const) {
      await visit(page, view);
      await see(page, wanted);
      expect([await overflowing(page), await page.locator("main img").count()], view).toEqual([[], 0]);
    }
    await visit(page, "Approvals");
    await rows(page, 1);
    await page.getByLabel("Asked by").fill("bob");
    await see(page, "No waiting cards found");
    await visit(page, "Health");
    await scene.stop();
    await see(page, "Errand does not answer");
    expect(await page.locator("main .good").count()).toBe(0);
  });
});
