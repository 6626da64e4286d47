import { setTimeout as sleep } from "node:timers/promises";
import type { Seen, Spot, Workplace } from "../support/workplace.js";
import type { Click, Witnessed } from "./checker.js";
import type { Ledger } from "./ledger.js";
import { LEADS_ABOVE, type Plan } from "./script.js";
import type { Tally } from "./tally.js";

const GLANCE_MS = 200;
const BEFORE_NEW_TRY_MS = 1000;

/**
 * The people in one conversation. They act only on what they see. A click that was acknowledged is
 * never made again unless they are told to, since that would hide a click that was lost.
 */
export class People {
  readonly leads: string[];
  readonly #requester: string;
  readonly #meddler: string;
  readonly #clicks: Click[] = [];
  /** How each press went, and how often that person had been told to try again before it. */
  readonly #pressed = new Map<string, { acknowledged: boolean; apologies: number }>();
  #spot: Spot = { channel: "" };

  constructor(
    readonly plan: Plan,
    private readonly chat: Workplace,
    private readonly ledger: Ledger,
    private readonly tally: Tally,
  ) {
    const add = (role: string) => chat.addPerson(`${role} ${plan.order}`);
    this.#requester = add("Requester");
    this.#meddler = add("Meddler");
    this.leads = plan.amount > LEADS_ABOVE ? [add("First lead"), add("Second lead")] : [];
  }

  get #approvers() {
    return this.leads.length > 0 ? this.leads : [this.#requester];
  }

  /** Resolves when the end of the answer shows and no button is left, or their patience has run out. */
  async talk(channel: string, patienceMs: number) {
    const { chat, plan } = this;
    const text = `refund order ${plan.order}`;
    const asking = plan.direct
      ? chat.dm(this.#requester, text)
      : chat.mention(this.#requester, channel, text);
    this.#repeatEvent();
    this.#spot = await asking;

    for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(GLANCE_MS)) {
      const messages = chat.messages(this.#spot);
      const cards = messages.filter(({ buttons }) => buttons.length > 0);
      const isLast = ({ text }: Seen) => text.includes(`line ${plan.lines} of this answer to the request.`);
      if (cards.length === 0 && messages.some((message) => isLast(message) && !message.streaming)) return;
      for (const card of cards) await this.#actOn(card);
    }
  }

  witnessed(): Witnessed {
    const { order, lines } = this.plan;
    const messages = this.chat.messages(this.#spot);
    return { order, lines, messages, clicks: this.#clicks, approvers: this.#approvers };
  }

  async #actOn(card: Seen) {
    const { plan } = this;
    if (card.buttons.includes("Card")) return this.#press(this.#requester, card, "Card");
    if (card.buttons.includes("It ran")) {
      const ran = this.ledger.entries().some(({ order }) => order === plan.order);
      for (const person of ran ? this.#approvers.slice(0, 1) : this.#approvers) {
        await this.#press(person, card, ran ? "It ran" : "Run again");
      }
      return;
    }
    if (plan.hasMeddler) await this.#press(this.#meddler, card, "Approve");
    // Of two leads, one approves even what the other will deny.
    for (const person of this.#approvers) {
      await this.#press(person, card, plan.denied && person === this.#approvers.at(-1) ? "Deny" : "Approve");
    }
  }

  async #press(person: string, card: Seen, label: string) {
    const key = `${person} ${card.id} ${label}`;
    const apologies = this.chat.whispers(person).filter((text) => /try again/i.test(text)).length;
    const earlier = this.#pressed.get(key);
    if (earlier?.acknowledged && earlier.apologies === apologies) return;
    if (earlier) await sleep(BEFORE_NEW_TRY_MS);
    else if (person === this.#meddler) this.tally["clicks by the wrong person"]++;
    else if (label === "Deny") this.tally.denials++;

    this.#clicks.push({ person, label, card: card.text, at: Date.now() });
    const clicks = [this.chat.click(person, card, label)];
    this.#repeatEvent();
    if (this.plan.clicksTwice) {
      clicks.push(this.chat.click(person, card, label));
      this.tally["double clicks"]++;
    }
    this.#pressed.set(key, { acknowledged: (await Promise.all(clicks)).includes(true), apologies });
  }

  /** Call it before anything is awaited, while the last event is still this conversation's. */
  #repeatEvent() {
    if (!this.plan.repeatsEvents) return;
    void this.chat.repeatLastEvent();
    this.tally["repeated events"]++;
  }
}
