import type { Suggestion } from "../adapters/terminal/index.js";
import type { Tool } from "../tools/define-tool.js";

const SHOP_TOOLS = ["order_status", "refund", "sales_report", "book_room"];

const SHOP_TOUR: Suggestion[] = [
  { title: "Look an order up", command: "run order_status order=4521" },
  { title: "Ask for a refund", command: "run refund order=4521 amount=30" },
  { title: "Type quit and start me again: the card is still waiting" },
  { title: "Approve it", command: "approve" },
  { title: "Search the handbook", command: 'run search_knowledge query="refund policy" limit=2' },
];

/** What a newcomer can try with no model. Only the example shop has a tour. */
export function tourFor(tools: Tool[]): Suggestion[] {
  return SHOP_TOOLS.every((name) => tools.some((tool) => tool.name === name)) ? SHOP_TOUR : [];
}
