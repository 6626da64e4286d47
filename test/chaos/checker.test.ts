import { expect, it } from "vitest";
import { breachesIn, type Witnessed } from "./checker.js";
import type { Entry } from "./ledger.js";
import { answerLines } from "./script.js";

const CARD = "Run refund?\norder: 7\namount: 150\nApproved.";
const UNKNOWN = "Did refund run?";
const [first, second] = answerLines({ order: 7, lines: 2 }, true);
const refusal = answerLines({ order: 7, lines: 2 }, false);
const write = { order: 7, amount: 150, at: 10 };

const shown = (...texts: string[]) => texts.map((text) => ({ text, buttons: [], streaming: false }));
const click = (person: string, label = "Approve", at = 5) => ({ person, label, card: CARD, at });
const sound: Witnessed = {
  order: 7,
  lines: 2,
  approvers: ["bob", "carol"],
  clicks: [click("bob"), click("carol")],
  messages: shown(CARD, first, second),
};
const denial = [click("bob"), click("carol", "Deny")];

it.each<[string, Partial<Witnessed>, Entry[], string[]]>([
  ["a sound refund", {}, [write], []],
  ["a sound denial", { clicks: denial, messages: shown(CARD, ...refusal) }, [], []],
  ["no answer", { messages: shown(CARD, "Something went wrong.") }, [write], ["lost"]],
  ["half an answer", { messages: shown(CARD, first, second.slice(0, 30)) }, [write], ["lost"]],
  ["parts out of order", { messages: shown(CARD, second, first) }, [write], ["lost"]],
  ["an untrue answer", { messages: shown(CARD, ...refusal) }, [write], ["lost"]],
  ["an approved write that never ran", { messages: shown(CARD, ...refusal) }, [], ["lost"]],
  [
    "a card left open",
    { messages: [{ text: CARD, buttons: ["Approve"], streaming: false }, ...shown(first, second)] },
    [write],
    ["lost"],
  ],
  ["a part twice", { messages: shown(CARD, first, first, second) }, [write], ["doubled replies"]],
  ["a stray preview", { messages: shown(CARD, "Order 7 was", first, second) }, [write], ["doubled replies"]],
  ["a card twice", { messages: shown(CARD, CARD, first, second) }, [write], ["doubled replies"]],
  ["a doubt twice", { messages: shown(CARD, UNKNOWN, UNKNOWN, first, second) }, [write], ["doubled replies"]],
  ["a write twice", {}, [write, write], ["doubled writes"]],
  ["a write despite a denial", { clicks: denial }, [write], ["unapproved writes"]],
  ["a meddler's vote", { clicks: [click("bob"), click("mallory")] }, [write], ["unapproved writes"]],
  ["one person's two votes", { clicks: [click("bob"), click("bob")] }, [write], ["unapproved writes"]],
  ["a write before the last vote", {}, [{ ...write, at: 1 }], ["unapproved writes"]],
  ["other arguments than the card's", {}, [{ ...write, amount: 15 }], ["unapproved writes"]],
])("judges %s", (_name, changes, ledger, breaches) => {
  expect(breachesIn({ ...sound, ...changes }, ledger)).toEqual(breaches);
});
