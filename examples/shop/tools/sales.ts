import { defineTool, z } from "errand";
import { transaction } from "./lib/database.js";
import { dollars } from "./lib/money.js";

interface Sales {
  product: string;
  orders: number;
  sold: number;
  refunded: number;
}

function describe({ product, orders, sold, refunded }: Sales): string {
  const count = orders === 1 ? "1 order" : `${orders} orders`;
  return `${product}: ${count}, ${dollars(sold)} sold, ${dollars(refunded)} refunded, ${dollars(sold - refunded)} net`;
}

export const salesReport = defineTool({
  name: "sales_report",
  description:
    "Sales and refunds by product, for orders placed in the last days. Cancelled orders are left out.",
  effect: "read",
  schema: z.object({ days: z.int().min(1).max(3660).default(30).describe("Counting today") }),
  execute({ days }) {
    const products = transaction((query) =>
      query<Sales>(
        `SELECT product, count(*) AS orders, sum(total_cents) AS sold,
                total((SELECT total(cents) FROM refunds WHERE order_id = orders.id)) AS refunded
         FROM orders WHERE status != 'cancelled' AND placed_on > date('now', ?)
         GROUP BY product ORDER BY sold DESC`,
        [`-${days} days`],
      ),
    );
    const sum = (column: "orders" | "sold" | "refunded"): number =>
      products.reduce((total, row) => total + row[column], 0);
    const all = {
      product: "All products",
      orders: sum("orders"),
      sold: sum("sold"),
      refunded: sum("refunded"),
    };
    return [
      days === 1 ? "Sales today" : `Sales in the last ${days} days`,
      ...[...products, all].map(describe),
    ].join("\n");
  },
});
