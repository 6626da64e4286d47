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

const inCents = (amount: number): number => Math.round(amount * 100);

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
  title: ({ order, amount }) => `Refund ${dollars(inCents(amount))} of order ${order}`,
  execute: ({ order, amount, reason }, { callId, requester }) =>
    writeOnce(callId, (query) => {
      const found = findOrder(query, order);
      if (found.status === "cancelled") {
        throw new ToolError(`Order ${order} was cancelled and never charged.`);
      }
      const cents = inCents(amount);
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

export const cancelRefund = defineTool({
  name: "cancel_refund",
  description: "Take back a refund already made.",
  effect: "write",
  idempotent: true,
  schema: z.object({ order: z.int(), amount: z.number() }),
  title: ({ order, amount }) => `Cancel the refund of ${dollars(inCents(amount))} on order ${order}`,
  execute: ({ order, amount }, { callId }) =>
    writeOnce(callId, (query) => {
      const found = findOrder(query, order);
      const cents = inCents(amount);
      const [cancelled] = query(
        `DELETE FROM refunds WHERE id = (SELECT max(id) FROM refunds WHERE order_id = ? AND cents = ?)
         RETURNING id`,
        [order, cents],
      );
      if (!cancelled) throw new ToolError(`Order ${order} has no refund of ${dollars(cents)}.`);
      const left = found.total_cents - found.refunded_cents + cents;
      return `Cancelled the refund of ${dollars(cents)}. Order ${order} has ${dollars(left)} left to refund.`;
    }),
});

export const createTicket = defineTool({
  name: "create_ticket",
  description: "Open a support ticket, about an order or anything else.",
  effect: "write",
  idempotent: true,
  title: "Open a ticket: {title}",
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
