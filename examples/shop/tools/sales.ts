import { defineTool, z } from "errand";
import { transaction } from "./lib/database.js";

/** Amounts are in cents. */
interface Sales {
  product: string;
  orders: number;
  sold: number;
  refunded: number;
}

function inDollars({ orders, sold, refunded }: Omit<Sales, "product">) {
  return { orders, sold: sold / 100, refunded: refunded / 100, net: (sold - refunded) / 100 };
}

export const salesReport = defineTool({
  name: "sales_report",
  description:
    "Sales and refunds by product, in dollars, for orders placed in the last days or in one month. Cancelled orders are left out.",
  effect: "read",
  schema: z.object({
    days: z.int().min(1).max(3660).default(30).describe("Counting today"),
    month: z
      .string()
      .regex(/^\d{4}-(0[1-9]|1[0-2])$/, "must be a month such as 2030-01")
      .optional()
      .describe("Such as 2030-01, instead of days"),
  }),
  execute({ days, month }) {
    const products = transaction((query) =>
      query<Sales>(
        `SELECT product, count(*) AS orders, sum(total_cents) AS sold,
                total((SELECT total(cents) FROM refunds WHERE order_id = orders.id)) AS refunded
         FROM orders WHERE status != 'cancelled'
         AND ${month ? "substr(placed_on, 1, 7) = ?" : "placed_on > date('now', ?)"}
         GROUP BY product ORDER BY sold DESC`,
        [month ?? `-${days} days`],
      ),
    );
    const sum = (column: "orders" | "sold" | "refunded"): number =>
      products.reduce((total, row) => total + row[column], 0);
    // Errand makes a table of the list, which the model can query, chart and attach.
    return {
      period: month ?? (days === 1 ? "today" : `the last ${days} days`),
      products: products.map((row) => ({ product: row.product, ...inDollars(row) })),
      total: inDollars({ orders: sum("orders"), sold: sum("sold"), refunded: sum("refunded") }),
    };
  },
});
