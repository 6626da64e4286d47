import { describe, expect, it } from "vitest";
import { type Act, breachesIn, failoverLosses, type Post, type Witnessed } from "./checker.js";
import type { Entry } from "./ledger.js";
import { answerLines } from "./script.js";

const TWO_LEADS = "Needs 2 approvals from <@leads>.";
const ONE_LEAD = "Needs 1 approval from <@leads>.";
const REQUESTER = "Waiting for <@alice>.";
const UNKNOWN = "**Did `refund` run?** Refund an order.";
const [first, second] = answerLines({ order: 7, lines: 2 }, true);
const refusal = answerLines({ order: 7, lines: 2 }, false);
/** One version of the settings asks for two leads at this amount, and the other for one. */
const write = { order: 7, amount: 160, ticket: 1, at: 10 };

const card = (footer: string, { amount = 160, ticket = 1, postedAt = 2 } = {}) => ({
  text: `**Refund an order.**\n**Order:** 7\n**Amount:** ${amount}\n**Ticket:** ${ticket}\n${footer}`,
  postedAt,
});
const CARD = card("Approved.").text;
const post = (text: string, more?: Partial<Post>) => ({
  text,
  buttons: [],
  streaming: false,
  postedAt: 2,
  ...more,
});
const shown = (...texts: string[]) => texts.map((text) => post(text));
const click = (person: string, label = "Approve", on = CARD): Act => ({
  person,
  kind: "click",
  label,
  card: on,
  at: 5,
});
const typed = (person: string, at: number, label = "Approve"): Act => ({
  person,
  kind: "typed vote",
  label,
  at,
});
const said = (kind: Act["kind"], dropped = false): Act => ({ person: "alice", kind, at: 3, dropped });

const sound: Witnessed = {
  order: 7,
  lines: 2,
  requester: "alice",
  leads: ["bob", "carol"],
  acts: [click("bob"), click("carol")],
  messages: shown(CARD, first, second),
  cards: [card(TWO_LEADS), card("Approved.")],
  lags: [],
};
const denial = [click("bob"), click("carol", "Deny")];

type Case = [name: string, changes: Partial<Witnessed>, ledger: Entry[], breaches: string[]];

function judge(cases: Case[]) {
  it.each(cases)("judges %s", (_name, changes, ledger, breaches) => {
    expect(breachesIn({ ...sound, ...changes }, ledger)).toEqual(breaches);
  });
}

const DOUBLED = ["doubled replies"];
const UNAPPROVED = ["unapproved writes"];

judge([
  ["a sound refund", {}, [write], []],
  ["a sound denial", { acts: denial, messages: shown(CARD, ...refusal) }, [], []],
  ["no answer", { messages: shown(CARD, "Something went wrong.") }, [write], ["lost"]],
  ["half an answer", { messages: shown(CARD, first, second.slice(0, 30)) }, [write], ["lost"]],
  ["parts out of order", { messages: shown(CARD, second, first) }, [write], ["lost"]],
  ["an untrue answer", { messages: shown(CARD, ...refusal) }, [write], ["lost"]],
  ["an approved write that never ran", { messages: shown(CARD, ...refusal) }, [], ["lost"]],
  [
    "a card left open",
    { messages: [post(CARD, { buttons: ["Approve"] }), ...shown(first, second)] },
    [write],
    ["lost"],
  ],
  ["a part twice", { messages: shown(CARD, first, first, second) }, [write], DOUBLED],
  ["a stray preview", { messages: shown(CARD, "Order 7 was", first, second) }, [write], DOUBLED],
  ["a card twice", { messages: shown(CARD, CARD, first, second) }, [write], DOUBLED],
  ["a doubt twice", { messages: shown(CARD, UNKNOWN, UNKNOWN, first, second) }, [write], DOUBLED],
  ["a write twice", {}, [write, write], ["doubled writes"]],
  ["a write despite a denial", { acts: denial }, [write], UNAPPROVED],
  ["a write on a denied card", { cards: [card(ONE_LEAD), card("Denied by <@carol>.")] }, [write], UNAPPROVED],
  ["a meddler's vote", { acts: [click("bob"), click("mallory")] }, [write], UNAPPROVED],
  ["one person's two votes", { acts: [click("bob"), click("bob")] }, [write], UNAPPROVED],
  ["a write before the last vote", {}, [{ ...write, at: 1 }], UNAPPROVED],
  ["other arguments than the card's", {}, [{ ...write, amount: 15 }], UNAPPROVED],
]);

describe("under changing policies", () => {
  const bob = [click("bob")];
  const both = [card(`${TWO_LEADS} The policy has changed. ${REQUESTER}`)];
  judge([
    ["the looser one, printed and met", { cards: [card(ONE_LEAD)], acts: bob }, [write], []],
    ["only the looser one met", { acts: bob }, [write], UNAPPROVED],
    [
      "a stricter one that came later",
      { cards: [card(ONE_LEAD), card(TWO_LEADS)], acts: bob },
      [write],
      UNAPPROVED,
    ],
    [
      "a stricter one that was taken off",
      { cards: [card(TWO_LEADS), card(ONE_LEAD)], acts: bob },
      [write],
      UNAPPROVED,
    ],
    ["two on one card, both met", { cards: both, acts: [...sound.acts, click("alice")] }, [write], []],
    ["two on one card, one met", { cards: both }, [write], UNAPPROVED],
    ["one that no settings hold", { cards: [card(REQUESTER)], acts: [click("alice")] }, [write], UNAPPROVED],
    [
      "a card that asks again",
      { messages: shown(`${CARD} so I've asked again.`, CARD, first, second) },
      [write],
      [],
    ],
  ]);
});

describe("with typed votes", () => {
  const denied = (at: number) => ({ acts: [typed("bob", at, "Deny")], messages: shown(CARD, ...refusal) });
  judge([
    ["one after the card", { acts: [click("bob"), typed("carol", 3)] }, [write], []],
    ["one before the card", { acts: [click("bob"), typed("carol", 1)] }, [write], UNAPPROVED],
    ["one at the card's own time", { acts: [click("bob"), typed("carol", 2)] }, [write], UNAPPROVED],
    ["a denial after the card", denied(3), [], []],
    ["a denial before the card, which was obeyed", denied(1), [], ["lost"]],
  ]);
});

describe("after a correction", () => {
  const next = card(TWO_LEADS, { amount: 170, ticket: 2, postedAt: 4 });
  const nextWrite = { ...write, amount: 170, ticket: 2 };
  const corrected = (...votes: Act[]) => ({
    acts: [said("correction"), ...votes],
    cards: [card(TWO_LEADS), card("Withdrawn: <@alice> sent a new message instead."), next],
    messages: shown(CARD, next.text, first, second),
  });
  judge([
    [
      "the new card's write",
      corrected(click("bob", "Approve", next.text), typed("carol", 5)),
      [nextWrite],
      [],
    ],
    ["the withdrawn card's write", corrected(...sound.acts), [write], UNAPPROVED],
    ["clicks on the old card", corrected(...sound.acts), [nextWrite], UNAPPROVED],
    [
      "words typed under the old card",
      corrected(typed("bob", 3), typed("carol", 3)),
      [nextWrite],
      UNAPPROVED,
    ],
    [
      "a third card",
      { ...corrected(), messages: shown(CARD, CARD, CARD, first, second) },
      [write],
      [...DOUBLED, ...UNAPPROVED],
    ],
  ]);
});

describe("across a failover", () => {
  const lags = [{ from: 100, to: 200, thaws: [9000] }];
  const stray = (postedAt: number, more?: Partial<Post>) => ({
    lags,
    messages: [post(CARD, { postedAt, ...more }), ...sound.messages],
  });
  const resent = (dropped: boolean) => ({
    lags,
    acts: [said("request", dropped), said("resend"), ...sound.acts],
  });
  const open = { buttons: ["Approve"] };
  judge([
    ["a card from the lag, repeated and left open", stray(150, open), [write], []],
    ["one from before the lag", stray(99, open), [write], ["lost", ...DOUBLED]],
    ["one from long after it", stray(5000, open), [write], ["lost", ...DOUBLED]],
    ["one that a replica frozen in the lag sent on waking", stray(9001, open), [write], []],
    ["one whose conversation lost no commit", { ...stray(150), lags: [] }, [write], DOUBLED],
    ["a dropped request that was sent again", resent(true), [write], []],
    ["one that the failover did not drop", resent(false), [write], ["lost"]],
    [
      "a stop and a resend with nothing dropped",
      { acts: [said("stop"), ...resent(false).acts] },
      [write],
      ["lost"],
    ],
    ["no answer even then", { ...resent(true), messages: shown(CARD) }, [write], ["lost"]],
    [
      "a write twice",
      resent(true),
      [
        { ...write, at: 150 },
        { ...write, at: 300 },
      ],
      ["doubled writes"],
    ],
    ["a call that took a forgotten card's place", stray(150), [{ ...write, ticket: 2 }], UNAPPROVED],
    [
      "a withdrawal that was forgotten",
      { lags, cards: [card(TWO_LEADS), card("Withdrawn", { postedAt: 150 })] },
      [write],
      UNAPPROVED,
    ],
  ]);

  it("counts what it excuses", () => {
    const all = [{}, stray(150), stray(99), resent(true)].map((changes) => ({ ...sound, ...changes }));
    expect(failoverLosses(all, [write])).toEqual({
      "messages and clicks": 1,
      "requests sent again": 1,
      "conversations with a stray post": 1,
    });
  });
});
