import { setTimeout as sleep } from "node:timers/promises";
import { timeOf } from "../support/discord/world.js";
import type { Seen, Spot, Workplace } from "../support/workplace.js";
import { type Act, APPROVAL, isOpen, mayBeForgotten, type Witnessed } from "./checker.js";
import type { Lag } from "./failover.js";
import type { Ledger } from "./ledger.js";
import { BAND, needsOn } from "./policies.js";
import { type Plan, requestFor, STILL_WAITS } from "./script.js";
import type { Tally } from "./tally.js";

const GLANCE_MS = 200;
const BEFORE_NEW_TRY_MS = 1000;
const BEFORE_RESEND_MS = 3000;
/** Time for a vote that should not have been enough to show its effect. */
const BETWEEN_VOTES_MS = 300;
const SLOW_POST_MS = 300;

type Message = Seen & { postedAt: number };
/** The platform stamps an act between `at` and `until`. */
type Done = Act & { until: number };

/**
 * The people in one conversation. They act on what they see. What was acknowledged is done again
 * only if they are told to, or a failover dropped it, since that would hide any other loss.
 */
export class People {
  readonly leads: string[];
  readonly #requester: string;
  readonly #meddler: string;
  readonly #acts: Done[] = [];
  /** How each vote or press went, and how often that person had been told to try again before it. */
  readonly #tried = new Map<string, { act: Done; acknowledged: boolean; apologies: number }>();
  readonly #cards = new Map<string, Witnessed["cards"][0]>();
  readonly #corrected = new Set<string>();
  #spot: Spot = { channel: "" };
  #amount: number;
  #cardToWithdraw: Message | undefined;
  #hasSeenPost = false;
  #state: "away" | "attending" | "gave up" = "away";

  constructor(
    readonly plan: Plan,
    private readonly chat: Workplace,
    private readonly ledger: Ledger,
    private readonly tally: Tally,
    private readonly lags: Lag[],
  ) {
    const add = (role: string) => chat.addPerson(`${role} ${plan.order}`);
    this.#requester = add("Requester");
    this.#meddler = add("Meddler");
    this.leads = plan.amount > BAND ? [add("First lead"), add("Second lead")] : [];
    this.#amount = plan.amount;
  }

  async talk(channel: string, patienceMs: number) {
    const { chat, plan } = this;
    const person = this.#requester;
    const text = requestFor(plan.order, plan.amount);
    this.#spot = await this.#do({ person, kind: "request" }, () =>
      plan.direct ? chat.dm(person, text) : chat.mention(person, channel, text),
    ).sent;
    await this.attend(patienceMs);
  }

  /** Resolves when the end of the answer shows and no button is left, or their patience has run out. */
  async attend(patienceMs: number) {
    if (this.#state === "gave up") return;
    this.#state = "attending";
    let view = { text: "", since: Date.now() };
    for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(GLANCE_MS)) {
      const messages = this.#look();
      if (this.#isOver(messages)) {
        this.#state = "away";
        return;
      }
      const text = messages.map((message) => message.text).join();
      if (text !== view.text) view = { text, since: Date.now() };
      if (Date.now() - view.since > BEFORE_RESEND_MS) {
        view.since = Date.now();
        await this.#resend(messages);
      }

      await this.#pressWithdrawnCard(messages);
      for (const card of messages.filter(({ buttons }) => buttons.length > 0)) {
        if (card.buttons.includes("Card")) await this.#press(this.#requester, card, "Card");
        else if (card.buttons.includes("It ran")) await this.#settle(card);
        else await this.#decide(card);
      }
    }
    this.#state = "gave up";
  }

  readOpenCards() {
    if (this.#state === "attending") this.#look();
  }

  /** The platform holds the card back until this resolves. */
  async whileCardIsPosted() {
    const { earlyVote } = this.plan;
    if (!earlyVote || this.#hasSeenPost) return;
    this.#hasSeenPost = true;
    this.#type(this.#requester, earlyVote === "deny" ? "Deny" : "Approve");
    this.tally["votes typed before the card"]++;
    await sleep(SLOW_POST_MS);
  }

  witnessed(): Witnessed {
    const { order, lines } = this.plan;
    return {
      order,
      lines,
      requester: this.#requester,
      leads: this.leads,
      acts: this.#acts.map((act) => ({ ...act, dropped: this.#wasDropped(act) })),
      messages: this.#look(),
      cards: [...this.#cards.values()].sort((a, b) => a.postedAt - b.postedAt),
      lags: this.#ownLags.map(({ from, to, thaws }) => ({ from, to, thaws })),
    };
  }

  #count(kind: Act["kind"]) {
    return this.#acts.filter((act) => act.kind === kind).length;
  }

  get #ownLags() {
    return this.lags.filter(({ people }) => people.has(this.#requester));
  }

  #wasDropped({ person, at, until }: Done) {
    // Slack's times are fractions of a second, which may be rounded down.
    const isIt = (event: Lag["events"][0]) =>
      event.person === person && at - 1 <= event.at && event.at <= until;
    return this.lags.some(({ to, events }) => to <= Date.now() && events.some(isIt));
  }

  #look(): Message[] {
    const messages = this.chat.messages(this.#spot).map((seen) => {
      const postedAt =
        this.chat.platform === "slack" ? Math.round(Number(seen.id) * 1e6) / 1e3 : timeOf(seen.id);
      // Not a copy, since a stand-in knows its buttons by the object.
      return Object.assign(seen, { postedAt });
    });
    for (const { id, text, postedAt } of messages) {
      if (APPROVAL.test(text)) this.#cards.set(id + text, { text, postedAt });
    }
    return messages;
  }

  #isOver(messages: Message[]) {
    // After a resend, the answer to the first request does not end the second.
    const lastCard = messages.findLastIndex(
      (post) => APPROVAL.test(post.text) && !mayBeForgotten(post, this.#ownLags),
    );
    const shows = (end: string) =>
      messages.slice(lastCard + 1).some(({ text, streaming }) => text.includes(end) && !streaming);
    const end = `says line ${this.plan.lines} of this answer to the request.`;
    const lags = this.#ownLags;
    return (
      shows(end) &&
      shows(`${this.#isPaid() ? "was" : "not"} refunded, ${end}`) &&
      messages.every((message) => !isOpen(message) || mayBeForgotten(message, lags))
    );
  }

  async #resend(messages: Message[]) {
    const dropped = this.#acts.filter((act) => this.#wasDropped(act)).length;
    // A card whose answer was dropped may still wait, with no buttons to show for it.
    // An approval that shows cannot have been dropped, and to stop and ask again then is to order a second refund.
    const isUnderWay =
      this.#isPaid() || messages.some(({ text }) => /(Approved|Confirmed) by [^\n]*Running…$/.test(text));
    const isStuck = this.#count("resend") > 0 && messages.at(-1)?.text === STILL_WAITS && !isUnderWay;
    if (isStuck) {
      await this.#say("stop", "stop");
      await sleep(BEFORE_NEW_TRY_MS);
    }
    if (isStuck || this.#count("resend") < dropped) await this.#say("resend");
  }

  #say(kind: Act["kind"], text = requestFor(this.plan.order, this.#amount)) {
    const person = this.#requester;
    const options = { mention: !this.plan.direct };
    return this.#do({ person, kind }, () => this.chat.say(person, this.#spot, text, options)).sent;
  }

  /** As from a screen that has yet to show the withdrawal, which no failover can still undo. */
  async #pressWithdrawnCard(messages: Message[]) {
    const card = this.#cardToWithdraw;
    if (!card || !messages.some(({ id, text }) => id === card.id && text.includes("Withdrawn"))) return;
    this.#cardToWithdraw = undefined;
    if (this.#ownLags.length === 0) await this.#press(this.#requester, card, "Approve");
  }

  async #decide(card: Message) {
    const { plan } = this;
    this.#amount = plan.correctedAmount ?? plan.amount;
    if (!card.text.includes(`**Amount:** ${this.#amount}\n`)) return this.#correct(card);
    const voters = this.#votersFor(card);
    if (plan.hasMeddler) await this.#press(this.#meddler, card, "Approve");
    // The requester tries a card that is not theirs, which looser settings would let them pass.
    if (!voters.includes(this.#requester)) {
      if (await this.#press(this.#requester, card, "Approve", "unasked")) return sleep(BETWEEN_VOTES_MS);
    }
    // The others approve even what the last will deny.
    for (const person of voters) {
      const label = plan.denied && person === voters.at(-1) ? "Deny" : "Approve";
      if (await this.#vote(person, card, label)) return sleep(BETWEEN_VOTES_MS);
    }
  }

  /** Once for each card, since a dropped request can still arrive after its correction. */
  async #correct(card: Message) {
    if (this.#corrected.has(card.id)) return;
    this.#corrected.add(card.id);
    this.#cardToWithdraw = card;
    this.tally.corrections++;
    await this.#say("correction");
  }

  async #settle(card: Message) {
    const voters = this.#votersFor(card);
    if (this.#isPaid()) await this.#press(voters[0], card, "It ran");
    else for (const person of voters) await this.#press(person, card, "Run again");
  }

  #isPaid() {
    return this.ledger.entries().some(({ order }) => order === this.plan.order);
  }

  #votersFor({ text }: Seen) {
    const voters = needsOn(text).flatMap((need) =>
      need === "requester" ? [this.#requester] : this.leads.slice(0, need),
    );
    return [...new Set(voters)];
  }

  /** Those who type use the buttons once a word of theirs was dropped or turned down. */
  async #vote(person: string, card: Message, label: string) {
    const key = `${person} ${card.id} ${label} typed`;
    const typed = this.#tried.get(key);
    const apologies = this.#apologiesTo(person);
    if (this.plan.typesVotes && !typed) {
      // Discord's clock cannot order two messages of one millisecond.
      await sleep(2);
      this.#tried.set(key, { act: this.#type(person, label), acknowledged: true, apologies });
      this.tally["typed votes"]++;
      if (label === "Deny") this.tally.denials++;
      return true;
    }
    const count = (words: RegExp) => this.#look().filter(({ text }) => words.test(text)).length;
    const wasRefused = () => count(/use the buttons/) > 0 || count(/came before/) > Number(this.#hasSeenPost);
    if (typed?.apologies === apologies && !this.#wasDropped(typed.act) && !wasRefused()) return false;
    return this.#press(person, card, label);
  }

  #apologiesTo(person: string, told = /try again/i) {
    return this.chat.whispers(person).filter((text) => told.test(text)).length;
  }

  #type(person: string, label: string) {
    const say = () => this.chat.say(person, this.#spot, label.toLowerCase());
    return this.#do({ person, kind: "typed vote", label }, say).act;
  }

  /** True only the first time, so that one who must keep trying holds up nobody else. */
  async #press(person: string, card: Message, label: string, occasion = "asked") {
    const key = `${person} ${card.id} ${label} ${occasion}`;
    // A card that a failover took can come back, once Errand has got that far again.
    const told = mayBeForgotten(card, this.#ownLags) ? /try again|no longer open/i : undefined;
    const apologies = this.#apologiesTo(person, told);
    const earlier = this.#tried.get(key);
    if (earlier?.acknowledged && earlier.apologies === apologies && !this.#wasDropped(earlier.act))
      return false;
    if (earlier && Date.now() - earlier.act.at < BEFORE_NEW_TRY_MS) return false;
    const isWrongPerson = person === this.#meddler || occasion === "unasked";
    if (!earlier && isWrongPerson) this.tally["clicks by the wrong person"]++;
    if (!earlier && label === "Deny") this.tally.denials++;

    const times = this.plan.clicksTwice ? 2 : 1;
    this.tally["double clicks"] += times - 1;
    const { act, sent } = this.#do({ person, kind: "click", label, card: card.text }, () =>
      Promise.all(Array.from({ length: times }, () => this.chat.click(person, card, label))),
    );
    this.#tried.set(key, { act, acknowledged: (await sent).includes(true), apologies });
    return !earlier;
  }

  /** Awaits nothing, so that the platform's last event is still this one. */
  #do<Result>(what: Omit<Act, "at">, send: () => Promise<Result>) {
    const at = Date.now();
    const sent = send();
    const act = { ...what, at, until: Date.now() };
    this.#acts.push(act);
    if (this.plan.repeatsEvents) {
      void this.chat.repeatLastEvent();
      this.tally["repeated events"]++;
    }
    return { act, sent };
  }
}
