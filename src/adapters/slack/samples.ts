import type { BlocksValidateArguments } from "@slack/web-api";
import type { Card, Content, Control, Form } from "../../ports/content.js";
import type { ClickEvent } from "../../ports/events.js";
import { modalFor } from "./forms.js";
import { homeView } from "./home-view.js";
import { PLATFORM } from "./ids.js";
import { plainBlocks, render } from "./render.js";
import { questionModal } from "./shortcut.js";

const MARKDOWN =
  "## Orders\n**Two** are [late](https://example.com):\n- `4521`\n\n| Id | Days |\n|---|---|\n| 4521 | 3 |";

const controls = (...labels: string[]): Control[] =>
  labels.map((label, index) => ({ id: `c.${index}`, label }));

/** One of each thing that Errand draws, by the code that draws the real ones. `user` is anyone who exists. */
export function samplesFor(user: string): Record<string, BlocksValidateArguments> {
  const address = { platform: PLATFORM, channel: "D0" };
  const person = { id: user, name: "Errand" };
  const approval: Card = {
    kind: "approval",
    title: "Refund order 4521",
    markdown: "**Refund order 4521**",
    details: '{"order": 4521}',
    footer: `<@${user}> may decide.`,
    notify: [user],
    choices: [],
    controls: [
      { id: "c.yes", label: "Approve", style: "primary" },
      { id: "c.no", label: "Deny", style: "danger" },
    ],
  };
  const question: Card = { ...approval, kind: "question", details: undefined, controls: [] };
  const menu = { ...question, choices: controls("1", "2", "3", "4", "5") };
  const form: Form = { title: "Your answer", label: "Answer", maxLength: 500 };
  const field = { value: "a", optional: true, multiline: false };
  const fields = [
    { ...field, name: "note", label: "Note" },
    { ...field, name: "size", label: "Size", options: ["a", "b"] },
  ];
  const click: ClickEvent = { type: "click", key: "", at: 0, person, address, controlId: "c.0" };
  const home = {
    cards: [approval, menu].map((card) => ({ card, address })),
    moreCards: 1,
    sections: [{ title: "Your requests", markdown: MARKDOWN }],
  };
  const message = (content: Content): BlocksValidateArguments => ({
    blocks: render(content, String).flatMap(({ blocks }) => blocks),
  });
  const steps = [{ id: "a", title: "Look it up", status: "pending" as const }];
  return {
    "an answer": message({ kind: "text", markdown: MARKDOWN }),
    "a file's caption": { blocks: render({ kind: "text", markdown: MARKDOWN }, String).flatMap(plainBlocks) },
    "a notice": message({ kind: "notice", markdown: "- `order_status`: done" }),
    "a checklist": message({ kind: "plan", title: "Refund", steps, markdown: "Stopped." }),
    "an approval card": message(approval),
    "a question with buttons": message({ ...question, choices: controls("Yes", "No") }),
    "a question with a menu": message(menu),
    "a form for a reason": { view: modalFor(form, click) },
    "a form for arguments": { view: modalFor({ ...form, fields }, click) },
    "the shortcut's form": { view: questionModal([{ at: 0, author: person, text: "Is this late?" }]) },
    "the Home tab": { view: homeView(home, address.channel, { url: "https://slack.com/" }, String) },
  };
}
