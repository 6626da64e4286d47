import { type Adapter, DeliveryError, type Parcel } from "../../src/ports/adapter.js";
import type { Control } from "../../src/ports/content.js";
import type { Address } from "../../src/ports/events.js";
import { BARE_ADAPTER } from "../support/bare-adapter.js";
import { type Ledger, PREVIEW_FAILED, type ReadCard } from "./ledger.js";
import type { ToolName } from "./rules.js";

export const PLATFORM = "test";

export interface Part {
  text: string;
  buttons: Control[];
}

/** One state of a message. Someone whose screen lags can still press its buttons. */
export interface View extends Part {
  id: string;
  key: string;
  to: Address;
  card?: ReadCard;
}

/** A chat platform in memory. Like Slack it takes a repeated post for a new one, and can be searched by key. */
export class Screen {
  readonly messages = new Map<string, View>();
  /** All that ever had buttons, oldest first. */
  readonly views: View[] = [];
  onShown: (view: Pick<View, "to" | "text">) => void = () => {};
  #posts = 0;

  constructor(private readonly ledger: Ledger) {}

  readonly adapter: Adapter<Part> = {
    platform: PLATFORM,
    ...BARE_ADAPTER,
    preview: async () => undefined,
    whisper: async (to, _person, text) => this.onShown({ to, text }),
    render: (content) => [
      "controls" in content
        ? {
            text: [content.markdown, content.readable ?? content.details, content.footer].join("\n"),
            buttons: content.controls,
          }
        : { text: content.markdown, buttons: [] },
    ],
    post: async (parcel) => this.#show(parcel, String(++this.#posts)),
    edit: async (parcel, id) => {
      if (!this.messages.has(id)) throw new DeliveryError("message_gone", "It was deleted.");
      this.#show(parcel, id);
    },
    find: async (_to, key) => [...this.messages.values()].find((message) => message.key === key)?.id,
    remove: async (_to, id) => void this.messages.delete(id),
  };

  get live() {
    return [...this.messages.values()].filter(({ buttons }) => buttons.length > 0);
  }

  #show({ to, key, part }: Parcel<Part>, id: string) {
    const card = part.buttons.length > 0 ? readCard(part, key, this.ledger.stamp().at) : undefined;
    const view = { id, key, to, card, ...part };
    this.messages.set(id, view);
    if (card) this.views.push(view);
    this.onShown(view);
    return id;
  }
}

/** All that a person learns from a card's words. */
function readCard({ text, buttons }: Part, messageKey: string, shownAt: number): ReadCard {
  const field = (label: string) => Number(new RegExp(`^\\*\\*${label}:\\*\\* (.+)$`, "m").exec(text)?.[1]);
  const [, requester, tool] = /Requested by <@([\w:]+)>.* · `(\w+)`/.exec(text) ?? [];
  const [, quorum = 1, named = ""] = /needs (\d) approvals? from ((?:<@[\w:]+>(?:, )?)*)/i.exec(text) ?? [];
  const preview = /just before it runs:\*\*\n```\n(.*)/.exec(text)?.[1];
  return {
    id: buttons[0].id,
    messageKey,
    shownAt,
    tool: tool as ToolName,
    requester,
    args: { ticket: field("Ticket"), amount: field("Amount"), order: field("Order") || undefined },
    preview: text.includes("The preview failed") ? PREVIEW_FAILED : preview,
    approvers: named.match(/[\w:]+/g) ?? [],
    quorum: Number(quorum),
    labels: buttons.map(({ label }) => label),
  };
}
