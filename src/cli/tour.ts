import type { Suggestion } from "../adapters/terminal/index.js";
import type { Tool } from "../tools/define-tool.js";

const SHOP_TOOLS = ["order_status", "refund", "sales_report", "book_room"];

const SHOP_TOUR: Suggestion[] = [
  { title: "Look an order up", command: "run order_status order=4521" },
  {
    title: "Ask for a refund, and see the order on its card",
    command: "run refund order=4521 amount=30",
  },
  { title: "Type quit and start me again: the card is still waiting" },
  { title: "Approve it", command: "approve" },
  { title: "Search the handbook", command: 'run search_knowledge query="refund policy" limit=2' },
  {
    title: "Pass $100 in a day, which someone else must approve",
    command: "run refund order=4519 amount=120",
  },
  { title: "Correct that, which replaces its card", command: "run refund order=4519 amount=60" },
  { title: "Approve it with 4, then take it back with the number beside Undo" },
];

/** What a newcomer can try with no model. Only the example shop has a tour. */
export function tourFor(tools: Tool[]): Suggestion[] {
  return SHOP_TOOLS.every((name) => tools.some((tool) => tool.name === name)) ? SHOP_TOUR : [];
}
