import type { Blobs } from "../ports/blobs.js";
import type { Table } from "../ports/working-set.js";

// A conversation's table has a name of its own, such as `sales_3fa9`, so that calls which run side by side
// cannot take each other's place. Plain `sales` means the latest.

const ending = (blob: string): string => `_${blob.slice(0, 4)}`;

export async function keepTable(
  name: string,
  bytes: Uint8Array,
  blobs: Blobs,
  outside: string[] | undefined,
): Promise<Table> {
  const blob = await blobs.put(bytes);
  return { id: name + ending(blob), blob, outside };
}

export function plainNameOf({ id, blob }: Table): string {
  return id.endsWith(ending(blob)) ? id.slice(0, -ending(blob).length) : id;
}

export function byName(tables: Table[] = []): Map<string, Table> {
  return new Map(
    tables.flatMap((table) => [plainNameOf(table), table.id].map((name) => [name, table] as const)),
  );
}
