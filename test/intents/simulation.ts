import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "../../src/ports/store.js";
import { Random } from "../chaos/random.js";
import type { Ledger } from "./ledger.js";
import { openOffice } from "./office.js";
import { ORDERS } from "./people.js";
import type { Sabotage } from "./replica.js";
import { EVERYONE } from "./rules.js";

const ROUNDS = 24;
const MOST_CLEARING_ROUNDS = 20;
/** No multiple of this is near the end of a grant or of a total's window. */
const BREAK_MS = 40 * 60_000;

/** How often each is chosen. */
const MOVES = {
  request: 7,
  repeat: 1,
  correct: 3,
  useGrant: 3,
  withdraw: 1,
  sign: 14,
  deny: 1,
  edit: 5,
  revoke: 2,
  undo: 2,
  changeOrder: 4,
  crash: 2,
};
const DECK = Object.entries(MOVES).flatMap(([move, weight]) => Array<keyof typeof MOVES>(weight).fill(move));

export type Outcome = Awaited<ReturnType<typeof simulate>>;

export interface Options {
  sabotage?: Sabotage;
  /** Asked at each rest. The day ends early once this is true. */
  until?: (ledger: Ledger) => boolean;
}

/** One working day. */
export async function simulate(seed: number, store: Store, { sabotage, until }: Options = {}) {
  const { ledger, screen, shop, fleet, people, errors, texts, passTime, rest, close } = openOffice(
    seed,
    store,
    sabotage,
  );

  async function move(random: Random) {
    const name = random.pick(DECK);
    if (random.percent(50)) await sleep(random.between(0, 8));
    if (name === "changeOrder")
      shop.change(random.pick(screen.live)?.card?.args.order ?? random.pick(ORDERS));
    else if (name === "crash") fleet.doomOne();
    else await people[name](random);
  }

  /** Everyone presses a button on each card that is left, until there are none. */
  async function clear() {
    for (let round = 0; screen.live.length > 0; round++) {
      const views = screen.live;
      const presses = views.flatMap((view) => {
        // An undo that is denied is offered again.
        const wanted = ["Undo", "Give up", view.card?.tool === "cancel_refund" ? "Approve" : "Deny"];
        const label = view.card?.labels.find((each) => wanted.includes(each)) ?? "";
        return EVERYONE.map((person) => people.press(person, view, label));
      });
      await Promise.all(presses);
      await rest();
      const isLast = round === MOST_CLEARING_ROUNDS;
      const unmoved = screen.live.filter((view) => isLast || views.includes(view));
      ledger.unmoved.push(...unmoved.flatMap(({ card }) => card ?? []));
      if (unmoved.length > 0) return;
    }
  }

  try {
    for (let round = 0; round < ROUNDS; round++) {
      const random = new Random(seed, `round ${round}`);
      const moves = Array.from(
        { length: random.between(2, 8) },
        (_, nth) => new Random(seed, `${round}.${nth}`),
      );
      await Promise.all(moves.map(move));
      // Otherwise the next moves come while Errand is still at work.
      if (random.percent(30)) continue;
      await rest();
      if (until?.(ledger)) break;
      if (random.percent(25)) {
        passTime(BREAK_MS);
        await fleet.wakeAll();
      } else fleet.thaw(30);
      await fleet.rest();
    }
    const { stalePresses } = people;
    fleet.spareAll();
    await rest();
    shop.isReliable = true;
    await clear();
    return { ledger, errors, texts, stalePresses, crashes: fleet.crashes, thaws: fleet.thaws };
  } finally {
    close();
  }
}
