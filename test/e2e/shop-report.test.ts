import { fileURLToPath } from "node:url";
import { afterEach, expect, it, vi } from "vitest";
import { readSheets } from "../../src/knowledge/readers/sheets.js";
import { loadTools } from "../../src/tools/load.js";
import { call, calls, PLATFORMS, stage } from "../support/scene.js";
import type { Spot } from "../support/workplace.js";

const REQUEST = "chart last month's sales by product and attach the rows";
const WEEK_MS = 7 * 24 * 3_600_000;
const REPORT = [
  call("sales_report", { days: 30 }),
  calls(
    ["chart", { sql: "SELECT product, net FROM sales_report", type: "bar", title: "Sales" }],
    ["attach_file", { name: "sales.xlsx", sql: "SELECT product, orders, net FROM sales_report" }],
  ),
  "Kettles sold best.",
];

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

it.each(PLATFORMS)(
  "the shop charts its sales and attaches the rows on %s, when asked and every week",
  async (platform) => {
    vi.stubEnv("SHOP_DATABASE", ":memory:");
    const tools = await loadTools(fileURLToPath(new URL("../../examples/shop", import.meta.url)));
    const scene = await stage({ platform, tools, yaml: ({ alice }) => `guard: true\nadmins: [${alice}]` });
    const { chat, alice, support } = scene;
    async function expectReport(spot: Spot) {
      await scene.see(spot, "Kettles sold best.");
      const files = () => chat.messages(spot).flatMap(({ files }) => files);
      await expect
        .poll(() =>
          files()
            .map(({ name }) => name)
            .sort(),
        )
        .toEqual(["Sales.png", "sales.xlsx"]);
      const bytesOf = (name: string) => Buffer.from(files().find((file) => file.name === name)?.bytes ?? []);
      expect(bytesOf("Sales.png").toString("latin1", 1, 4)).toBe("PNG");
      expect(readSheets(bytesOf("sales.xlsx"))[0]?.rows).toEqual([
        ["product", "orders", "net"],
        ["Electric kettle", 2, 258],
        ["Cast-iron teapot", 1, 80],
        ["Sencha sampler", 2, 49],
      ]);
    }

    scene.script(
      ...REPORT,
      call("schedule", { text: REQUEST, kind: "task", cron: "0 9 * * 1" }),
      "Scheduled.",
      ...REPORT,
    );
    const thread = await chat.mention(alice, support, REQUEST);
    await expectReport(thread);
    await chat.say(alice, thread, "do that every Monday at 9", { mention: true });
    await chat.click(alice, await scene.card(thread), "Approve");
    await scene.see(thread, "Scheduled.");

    await scene.stop();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + WEEK_MS, shouldAdvanceTime: true });
    await scene.restart();
    await expectReport(chat.threadUnder(await scene.see({ channel: support }, "sales by product")));
  },
);
