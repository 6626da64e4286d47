import { parseSettings } from "../../src/config/settings.js";
import type { Store } from "../../src/ports/store.js";
import { Random } from "../chaos/random.js";
import { Fleet } from "./fleet.js";
import { Ledger } from "./ledger.js";
import { Slips } from "./model.js";
import { People } from "./people.js";
import type { Sabotage } from "./replica.js";
import { SETTINGS } from "./rules.js";
import { Screen } from "./screen.js";
import { Shop } from "./shop.js";

/** People, a shop and replicas on an empty store. It moves the clock, so only one can be open at a time. */
export function openOffice(seed: number, store: Store, sabotage: Sabotage = {}) {
  const realNow = Date.now;
  let passedMs = 0;
  Date.now = () => realNow() + passedMs;
  const passTime = (ms: number) => {
    passedMs += ms;
  };

  const ledger = new Ledger();
  const screen = new Screen(ledger);
  const shop = new Shop(ledger, new Random(seed, "shop"));
  const slips = new Slips();
  const errors: string[] = [];
  const fleet = new Fleet(
    {
      settings: parseSettings(SETTINGS),
      store: sabotage.store?.(store) ?? store,
      adapter: sabotage.adapter?.(screen.adapter) ?? screen.adapter,
      model: slips.model,
      random: new Random(seed, "fleet"),
      onError: (message) => errors.push(message),
      shop,
      sabotage,
    },
    passTime,
  );
  const people = new People(ledger, screen, slips, (event) => fleet.send(event));
  const texts: string[] = [];
  screen.onShown = (view) => {
    texts.push(view.text);
    people.read(view);
  };

  async function rest() {
    await fleet.rest();
    ledger.rests.push(
      [...screen.messages.values()].map(({ key, text, card }) => ({ messageKey: key, text, card })),
    );
  }

  function close() {
    fleet.stop();
    Date.now = realNow;
  }

  return { ledger, screen, shop, fleet, people, errors, texts, passTime, rest, close };
}
