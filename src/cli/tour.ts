import type { Suggestion as Step } from "../adapters/terminal/index.js";
import type { BotFolder } from "../app/bot-folder.js";
import type { Tool } from "../tools/define-tool.js";
import type { Suggestion } from "../web/transcript/entries.js";

const SHOP_TOOLS = ["order_status", "refund", "sales_report", "book_room"];

/** A step with a `label` is a button in the console. Deciding a card never is: the card has its own. */
const SHOP_TOUR: (Step & { label?: string })[] = [
  { title: "Look an order up", label: "Look an order up", command: "run order_status order=4521" },
  {
    title: "Ask for a refund, and see the order on its card",
    label: "Ask for a refund",
    command: "run refund order=4521 amount=30",
  },
  { title: "Type quit and start me again: the card is still waiting" },
  { title: "Approve it", command: "approve" },
  {
    title: "Search the handbook",
    label: "Search the handbook",
    command: 'run search_knowledge query="refund policy" limit=2',
  },
  {
    title: "Pass $100 in a day, which someone else must approve",
    label: "Refund over $100",
    command: "run refund order=4519 amount=120",
  },
  {
    title: "Correct that, which replaces its card",
    label: "Correct that to $60",
    command: "run refund order=4519 amount=60",
  },
  { title: "Approve it with 4, then take it back with the number beside Undo" },
];

/** What a newcomer can try with no model. Only the example shop has a tour. */
export function tourFor(tools: Tool[]): typeof SHOP_TOUR {
  return SHOP_TOOLS.every((name) => tools.some((tool) => tool.name === name)) ? SHOP_TOUR : [];
}

/** The console's buttons, for a bot that has no model. */
export function suggestionsFor({ modelServers, tools }: BotFolder): Suggestion[] | undefined {
  if (modelServers.size > 0) return undefined;
  return [
    ...tourFor(tools).flatMap(({ label, command }) => (label && command ? { title: label, command } : [])),
    { title: "List the tools", command: "tools" },
  ];
}
