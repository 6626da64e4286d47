import { defineTool, ToolError, z } from "errand";
import { line, type Query, transaction, writeOnce } from "./lib/database.js";
import { dollars } from "./lib/money.js";

interface Order {
  customer: string;
  product: string;
  total_cents: number;
  refunded_cents: number;
  status: string;
  placed_on: string;
}

const orderNumber = z.int().positive().describe("The order number");

function findOrder(query: Query, id: number): Order {
  const [order] = query<Order>(
    `SELECT *, (SELECT total(cents) FROM refunds WHERE order_id = orders.id) AS refunded_cents
     FROM orders WHERE id = ?`,
    [id],
  );
  if (!order) throw new ToolError(`There is no order ${id}. Check the number.`);
  return order;
}

export const orderStatus = defineTool({
  name: "order_status",
  description: "Look up an order: customer, product, status, total, refunds and tickets.",
  effect: "read",
  schema: z.object({ order: orderNumber }),
  execute: ({ order }) =>
    transaction((query) => {
      const found = findOrder(query, order);
      const refunds = query<{ cents: number; reason: string | null; requester: string; made_on: string }>(
        "SELECT * FROM refunds WHERE order_id = ?",
        [order],
      );
      const tickets = query<{ id: number; title: string }>("SELECT * FROM tickets WHERE order_id = ?", [
        order,
      ]);
      return [
        `Order ${order}: ${found.status}`,
        `${found.product} for ${found.customer}, placed on ${found.placed_on}`,
        `Total ${dollars(found.total_cents)}, refunded ${dollars(found.refunded_cents)}`,
        ...refunds.map(
          ({ cents, reason, requester, made_on }) =>
            `Refund of ${dollars(cents)} on ${made_on} by ${requester}${reason ? `: ${reason}` : ""}`,
        ),
        ...tickets.map(({ id, title }) => `Ticket ${id}: ${title}`),
      ].join("\n");
    }),
});

export const refund = defineTool({
  name: "refund",
  description: "Refund all or part of an order.",
  effect: "write",
  idempotent: true,
  schema: z.object({
    order: orderNumber,
    amount: z.number().min(0.01).multipleOf(0.01).describe("In dollars"),
    reason: line(500).optional(),
  }),
  execute: ({ order, amount, reason }, { callId, requester }) =>
    writeOnce(callId, (query) => {
      const found = findOrder(query, order);
      if (found.status === "cancelled") {
        throw new ToolError(`Order ${order} was cancelled and never charged.`);
      }
      const cents = Math.round(amount * 100);
      const left = found.total_cents - found.refunded_cents;
      if (cents > left) {
        throw new ToolError(
          `Cannot refund ${dollars(cents)}: order ${order} has ${dollars(left)} left to refund.`,
        );
      }
      query(
        "INSERT INTO refunds (order_id, cents, reason, requester, made_on) VALUES (?, ?, ?, ?, date('now'))",
        [order, cents, reason ?? null, requester.name],
      );
      return `Refunded ${dollars(cents)} to ${found.customer}. Order ${order} has ${dollars(left - cents)} left to refund.`;
    }),
});

export const createTicket = defineTool({
  name: "create_ticket",
  description: "Open a support ticket, about an order or anything else.",
  effect: "write",
  idempotent: true,
  schema: z.object({
    title: line(200),
    priority: z.enum(["low", "normal", "high"]).default("normal"),
    order: orderNumber.optional(),
  }),
  execute: ({ title, priority, order }, { callId, requester }) =>
    writeOnce(callId, (query) => {
      if (order) findOrder(query, order);
      const [ticket] = query<{ id: number }>(
        "INSERT INTO tickets (title, priority, order_id, requester) VALUES (?, ?, ?, ?) RETURNING id",
        [title, priority, order ?? null, requester.name],
      );
      return `Opened ticket ${ticket?.id}${order ? ` for order ${order}` : ""}, ${priority} priority: ${title}`;
    }),
});
