import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ROOT } from "../../scripts/prepare.js";
import { botFolder } from "../cli/command.js";
import type { Asked } from "../support/openai/types.js";
import { call, calls, lastText, toolResults } from "../support/scene.js";
import { consent, KEY, secretOf, startCrm } from "../tools/mcp/crm.js";
import { type Block, blocksOf, read } from "./markdown.js";
import { runSession } from "./terminal.js";
import { walk } from "./walk.js";

const guide = (name: string) => blocksOf(`docs/guide/${name}.md`);
const isFile = ({ path }: Block) => path !== undefined;
const isSession = ({ language }: Block) => language === "console";
const fileIn = (folder: string, path: string) => readFileSync(join(folder, path), "utf8");

/** The model says this only if it has been given what the words rest on. */
const knowing = (facts: RegExp, words: string) => (asked: Asked) => {
  expect(toolResults(asked).join("\n")).toMatch(facts);
  return words;
};

test("the README's tool and settings give the card that it opens with", async () => {
  const blocks = blocksOf("README.md");
  const billing =
    'export const billing = { status: () => "Electric kettle for Mei Tanaka, 129 USD, delivered" };';
  await walk([...blocks.filter(isFile), ...blocks.filter((block) => !isFile(block))], {
    files: { "tools/lib/billing.js": billing },
    script: [call("refund", { order: 4519, amount: 129 })],
  });
});

test("first bot", async () => {
  const [init, chat] = guide("first-bot").filter(isSession);
  const parent = botFolder();
  const folder = join(parent, "my-bot");
  await runSession(init.text, parent);
  await runSession(chat.text, folder);
  expect(fileIn(folder, "data/notes.md")).toContain("Order more oolong");

  const files = Object.fromEntries(
    ["errand.yaml", "tools/notes.ts"].map((path) => [path, fileIn(folder, path)]),
  );
  await walk(
    guide("first-bot").filter((block) => !isSession(block)),
    {
      files,
      script: [
        call("ask_user", { question: "Which day is the stocktake?", options: ["Thursday", "Friday"] }),
        call("add_note", { text: "Stocktake on Friday" }),
        "I'll leave the notes as they are.",
      ],
    },
  );
});

test("first tool", async () => {
  const { folder } = await walk(guide("first-tool"), {
    script: [
      call("order_status", { order: 4521 }),
      call("refund", { order: 4521, amount: 40 }),
      knowing(/Refunded 40 USD to Ada/, "Done. Ada Lindgren gets 40 USD back."),
    ],
  });
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules/errand"), "junction");
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--test-reporter=tap", "test/refund.test.mjs"],
    {
      cwd: folder,
      env: {},
    },
  );
  expect(stdout).toContain("# pass 1");
});

test("approvals that hold", async () => {
  const { folder } = await walk([...guide("first-tool").filter(isFile), ...guide("approvals")]);
  expect(JSON.parse(fileIn(folder, "orders.json"))).toMatchObject({
    4519: { refunded: 110 },
    4521: { refunded: 75 },
  });
});

test("people's own accounts", async () => {
  const crm = await startCrm({ listsToAnyone: true });
  const blocks = guide("accounts").map((block) => ({
    ...block,
    text: block.text.replace("https://crm.example.com/mcp", crm.url),
  }));
  await walk(blocks, {
    env: { ERRAND_SECRET_KEY: KEY },
    script: [
      call("crm__my_deals"),
      knowing(new RegExp(secretOf("Alice")), "You have one open deal: the Harbour Hotel renewal."),
      call("crm__my_deals"),
    ],
    deeds: {
      async "Alice signs in, and pastes the address."({ chat, alice, card }) {
        const link = await card(chat.dmOf(alice) ?? expect.fail("No DM"), "Paste address…");
        const [address] = /http:\/\/[^\s)>|]+/.exec(link.text) ?? expect.fail("No link");
        await chat.click(alice, link, "Paste address…", await consent("Alice", address));
      },
    },
  });
});

test("documents and data", async () => {
  const sql = "SELECT region, sum(amount) AS total FROM sales GROUP BY 1";
  await walk(guide("documents"), {
    script: [
      call("search_knowledge", { query: "refund time" }),
      (asked) => {
        const [, passage] =
          /(\[doc-\w+\]).*\n.*five working days/.exec(lastText(asked)) ?? expect.fail("Not found");
        return `Five working days, to the card that paid ${passage}.`;
      },
      call("search_knowledge", { query: "gift vouchers" }),
      "Sorry, I don't know.",
      call("query_table", { sql }),
      knowing(/North.*209.*South.*104\.5/s, "North sold $209.00, and South $104.50."),
      call("attach_file", { name: "totals.csv", sql }),
      "Here are the totals.",
    ],
  });
});

test("alerts", async () => {
  const example = "examples/on-call";
  const paths = readdirSync(join(ROOT, example), { recursive: true }).map(String);
  const files = Object.fromEntries(
    paths
      .filter((path) => /^(errand|alerts|cluster|knowledge).*\.\w+$/.test(path))
      .map((path) => [path, read(`${example}/${path}`)]),
  );
  for (const { text } of guide("alerts").filter(({ language }) => language === "yaml")) {
    expect(parse(files["errand.yaml"])).toMatchObject(parse(text));
  }
  const service = { service: "checkout" };
  const rollback = call("rollback", { ...service, version: "v41" });
  const { folder } = await walk(guide("alerts"), {
    files,
    env: { ALERTMANAGER_SECRET: KEY, PORT: "0", HOST: "127.0.0.1" },
    script: [
      calls(
        ["search_knowledge", { query: "HighErrorRate" }],
        ["service_status", service],
        ["deploy_history", service],
      ),
      (asked) => ({
        ...rollback,
        text: knowing(
          /roll back.*since 09:14.*09:12/s,
          "The errors began at 09:14, two minutes after v42 went out. It ran no migration, so the runbook says to roll back.",
        )(asked),
      }),
      call("service_status", service),
      knowing(/0\.2%/, "Checkout is on v41, and 0.2% of requests fail."),
    ],
  });
  expect(fileIn(folder, "cluster/checkout/live.txt")).toContain("v41");
});

test("going to production", async () => {
  await walk(guide("production"), { script: [] });
});
