import { describe, expect, it } from "vitest";
import { changeClaims, sumOf } from "../../../src/agent/intents/claim-list.js";
import { openStore, STORES } from "../../recovery/stores.js";

const KEY = `${"ab".repeat(16)}-claims`;
const claim = (id: number, more = {}) => ({
  id: `${id}`,
  hasRun: true,
  at: id,
  serial: id,
  amount: "0.1",
  expiresAt: Date.now() + 60_000,
  ...more,
});

describe.each(STORES)("claims on %s", (kind) => {
  it("lose nothing when replicas change them at once", async () => {
    const store = await openStore(kind);
    const replicas = [1, 2, 3, 4].map(() => ({ ...store }));
    const adding = Array.from({ length: 100 }, (_, id) =>
      changeClaims(replicas[id % 4], KEY, (claims) => [...claims, claim(id)]),
    );
    const sizes = (await Promise.all(adding)).map(({ length }) => length);
    expect(sizes.sort((a, b) => a - b)).toEqual(Array.from({ length: 100 }, (_, index) => index + 1));
  });

  it("stay few, keep their sum, and keep each claim that waits", async () => {
    const store = await openStore(kind);
    const waiting = claim(0, { hasRun: false });
    let claims = await changeClaims(store, KEY, () => [
      waiting,
      ...Array.from({ length: 499 }, (_, id) => claim(id + 1)),
    ]);
    for (let id = 500; id < 530; id++) claims = await changeClaims(store, KEY, (all) => [...all, claim(id)]);
    expect(claims).toHaveLength(500);
    expect(claims).toContainEqual(waiting);
    expect(await sumOf(claims)).toBe("53");
  });
});
