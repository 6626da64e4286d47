import { expect, it, onTestFinished, vi } from "vitest";
import { openStore } from "../recovery/stores.js";
import { openOffice } from "./office.js";
import { AGENTS, LEADS } from "./rules.js";

const [ANN] = AGENTS;

async function officeWithCredits() {
  const store = await openStore("sqlite");
  vi.useRealTimers();
  const office = openOffice(1, store);
  onTestFinished(office.close);
  const { shop, people, screen, fleet, rest } = office;
  shop.isReliable = true;
  let ticket = 0;
  return {
    ...office,
    async ask(amount: number) {
      await people.ask({ tool: "credit", requester: ANN, args: { ticket: ++ticket, amount } }, "first");
      await rest();
    },
    async press(person: string, label: string, values?: Record<string, string>) {
      await people.press(person, screen.live[0], label, values);
      await rest();
    },
    /** Every replica that touches a claim meanwhile freezes, until a fresh one takes over. */
    async freezing(act: () => Promise<void>) {
      fleet.doomAll("claims");
      await act();
      fleet.spareAll();
      expect(fleet.crashes).toBeGreaterThan(0);
    },
  };
}

it.each([
  ["give back the claim of an earlier version", "edit"],
  ["take the claim of an earlier version", "request"],
])("keeps a call that has run in its total, when a replica wakes to %s", async (_what, during) => {
  const { ask, press, freezing, fleet, rest, screen, ledger } = await officeWithCredits();
  const request = () => ask(40);
  const edit = () => press(ANN, "Edit…", { amount: "90" });
  await (during === "request" ? freezing(request) : request());
  await (during === "edit" ? freezing(edit) : edit());
  await press(ANN, "Approve");
  fleet.thaw(100);
  await rest();

  await ask(20);
  expect(ledger.runs.map(({ args }) => args.amount)).toEqual([90]);
  expect(screen.live.map(({ card }) => card?.approvers)).toEqual([LEADS]);
});
