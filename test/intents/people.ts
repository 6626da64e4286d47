import { randomUUID } from "node:crypto";
import type { Address, PlatformEvent } from "../../src/ports/events.js";
import type { Random } from "../chaos/random.js";
import { type Intent, type Ledger, type Request, requestKey } from "./ledger.js";
import type { Slips, Wish } from "./model.js";
import { ADMIN, AGENTS, EVERYONE, LEADS } from "./rules.js";
import { PLATFORM, type Screen, type View } from "./screen.js";

export const ORDERS = [1, 2, 3, 4, 5];
const THREADS = ["first", "second", "third"];
const AMOUNTS = [10, 10, 20, 25, 30, 40, 45, 60, 70];
/** One of them may sign other people's requests. */
const REQUESTERS = [...AGENTS, ...AGENTS, LEADS[0]];
const WITHDRAW: Wish = { tool: "withdraw", args: {} };
const EDIT = "Edit…";

/** They act on what the screen shows or lately showed, and note it in the ledger before they send it. */
export class People {
  stalePresses = 0;
  #tickets = 0;
  #edits = 0;

  constructor(
    private readonly ledger: Ledger,
    private readonly screen: Screen,
    private readonly slips: Slips,
    private readonly send: (event: PlatformEvent) => Promise<void>,
  ) {}

  /** Sometimes the model stutters, and makes the call twice. */
  request(random: Random) {
    const intent = this.#invent(random, random.pick(REQUESTERS), random.pick(["refund", "refund", "credit"]));
    return this.ask(intent, random.pick(THREADS), random.percent(10) ? [intent] : []);
  }

  /** The same again from someone else, or an alert that fires twice. */
  repeat(random: Random) {
    const earlier = this.#lately(random);
    const askers = this.ledger.requests.filter(({ args }) => args.ticket === earlier?.args.ticket);
    const requester = REQUESTERS.find((id) => !askers.some((asked) => asked.requester === id));
    return earlier && requester && this.ask({ ...earlier, requester }, random.pick(THREADS));
  }

  /** "Make it 60 instead". The model does not always withdraw the first. */
  correct(random: Random) {
    const earlier = this.#behind(this.#glance(random, "Deny")?.card) ?? this.#lately(random);
    if (!earlier) return undefined;
    const { tool, requester, args, thread } = earlier;
    const fresh = this.#invent(random, requester, tool);
    const intent = { ...fresh, args: { ...fresh.args, ...(args.order && { order: args.order }) } };
    return this.ask(intent, thread, random.percent(30) ? [WITHDRAW] : []);
  }

  /** Someone who has been given a grant asks for more, also after it has ended. */
  useGrant(random: Random) {
    const { ledger } = this;
    const allowed = ledger.presses.filter(({ label }) => label.startsWith("Allow"));
    const revoked = allowed.filter(({ card }) =>
      ledger.revocations.has(grantIn(ledger.endingOf(card)) ?? ""),
    );
    const { card } =
      random.pick(revoked.length > 0 && random.percent(40) ? revoked : allowed.slice(-6)) ?? {};
    const earlier = this.#behind(card);
    if (!card || !earlier) return undefined;
    const intent = this.#invent(random, card.requester, card.tool);
    if (random.percent(70)) intent.args.amount = Math.floor(card.args.amount);
    return this.ask(intent, random.percent(85) ? earlier.thread : random.pick(THREADS));
  }

  withdraw(random: Random) {
    const earlier = this.#behind(this.#glance(random, "Deny")?.card) ?? this.#lately(random);
    return earlier && this.#say(earlier.requester, earlier.thread, this.slips.write([WITHDRAW]));
  }

  /** In a thread of its own, where the answer can be about nothing else. */
  revoke(random: Random) {
    const grants = [...this.screen.messages.values()].flatMap(({ text }) => grantIn(text) ?? []);
    const id = random.pick(grants.filter((grant) => !this.ledger.revocations.has(grant)));
    return id && this.#say(ADMIN, id, `revoke ${id}`);
  }

  read({ to, text }: Pick<View, "to" | "text">) {
    if (to.thread && text.startsWith("Revoked."))
      this.ledger.revocations.set(to.thread, this.ledger.stamp().at);
  }

  /** Mostly those whom the card names, and often several at the same moment. */
  sign(random: Random) {
    const edited = this.screen.live.filter(
      ({ text, card }) => /Edited/.test(text) && card?.labels.includes("Approve"),
    );
    const view = (random.percent(40) && random.pick(edited)) || this.#glance(random, "Approve", "Run again");
    if (!view?.card) return undefined;
    const { labels, approvers, requester } = view.card;
    const allow = labels.find((label) => label.startsWith("Allow"));
    const usual = labels.includes("Approve") ? "Approve" : random.pick(["Run again", ...labels]);
    const label = allow && random.percent(45) ? allow : usual;
    const named = approvers.length > 0 ? approvers : [requester];
    const editors = this.ledger.presses.filter(({ amount }) => amount === view.card?.args.amount);
    const signers = [
      ...named.filter(() => random.percent(75)),
      ...[requester, random.pick(EVERYONE)].filter(() => random.percent(25)),
    ];
    // An editor is keen to sign, and often the only one.
    const pressers = editors.length > 0 && random.percent(40) ? editors.map(({ person }) => person) : signers;
    return Promise.all(pressers.map((person) => this.press(person, view, label)));
  }

  deny(random: Random) {
    const view = this.#glance(random, "Deny");
    return view && this.press(this.#someoneFor(random, view), view, "Deny");
  }

  edit(random: Random) {
    const view = this.#glance(random, EDIT);
    const fields = view?.buttons.find(({ label }) => label === EDIT)?.form?.fields;
    if (!view || !fields) return undefined;
    const values = Object.fromEntries(fields.map(({ name, value }) => [name, value]));
    values.amount = (random.pick(AMOUNTS) + ++this.#edits / 1000).toFixed(3);
    if (values.order && random.percent(35)) values.order = String(random.pick(ORDERS));
    return this.press(this.#someoneFor(random, view), view, EDIT, values);
  }

  undo(random: Random) {
    const view = this.#glance(random, "Undo");
    const people = [view?.card?.requester ?? ADMIN, random.pick(EVERYONE), ADMIN].slice(random.between(0, 3));
    return view && Promise.all(people.map((person) => this.press(person, view, "Undo")));
  }

  async press(person: string, view: View, label: string, values?: Record<string, string>) {
    const { card, buttons, to, id } = view;
    const button = buttons.find((candidate) => candidate.label === label);
    if (!card || !button) throw new Error(`There is no "${label}" on this card:\n${view.text}`);
    if (this.screen.messages.get(id)?.card?.id !== card.id) this.stalePresses++;
    this.ledger.presses.push({
      person,
      label,
      card,
      amount: values && Number(values.amount),
      ...this.ledger.stamp(),
    });
    await this.send({ ...eventBy(person, to), type: "click", controlId: button.id, values });
  }

  #glance(random: Random, ...labels: string[]): View | undefined {
    const views = random.percent(20) ? this.screen.views.slice(-12) : this.screen.live;
    return random.pick(views.filter(({ buttons }) => buttons.some(({ label }) => labels.includes(label))));
  }

  #someoneFor(random: Random, { card }: View) {
    return random.pick([...(card?.approvers ?? []), card?.requester ?? ADMIN, random.pick(EVERYONE)]);
  }

  #behind(card: Intent | undefined) {
    return card && this.ledger.requests.find((asked) => requestKey(asked) === requestKey(card));
  }

  #lately(random: Random): Request | undefined {
    return random.pick(this.ledger.requests.slice(-4));
  }

  #invent(random: Random, requester: string, tool: Intent["tool"]): Intent {
    const args = { ticket: ++this.#tickets, amount: random.pick(AMOUNTS) };
    return { tool, requester, args: tool === "refund" ? { ...args, order: random.pick(ORDERS) } : args };
  }

  ask(intent: Intent, thread: string, before: Wish[] = []) {
    this.ledger.requests.push({ ...intent, thread, ...this.ledger.stamp() });
    return this.#say(intent.requester, thread, this.slips.write([...before, intent]));
  }

  #say(person: string, thread: string, text: string) {
    const address = { platform: PLATFORM, channel: thread === "third" ? "billing" : "support", thread };
    return this.send({
      ...eventBy(person, address),
      type: "message",
      place: { ...address, workspace: "", direct: false },
      text,
      addressed: true,
      mentions: [],
      hasEarlier: false,
    });
  }
}

export const grantIn = (card: string) => /until `revoke (g\w+)`/.exec(card)?.[1];

function eventBy(id: string, address: Address) {
  return { key: randomUUID(), at: Date.now(), person: { id, name: id }, address };
}
