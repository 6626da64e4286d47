import type { HomeView, KnownBlock } from "@slack/types";
import type { Address } from "../../ports/events.js";
import type { Home } from "../../ports/home.js";
import { literal, plural } from "../../util/wording.js";
import type { Identity } from "./identity.js";
import { isDirect } from "./ids.js";
import { permalinkOf } from "./links.js";
import { plainBlocks, plainText, render, renderProse } from "./render.js";

/** Slack allows a view 100 blocks and 250 kB. Some of each is kept for headings and short forms of cards. */
const CARD_BLOCKS = 60;
const CARD_BYTES = 150_000;

/** `dm` rides along, since a click on the Home tab names no channel. */
export function homeView(
  { cards, moreCards, sections }: Home,
  dm: string,
  self: Pick<Identity, "url">,
  groupName: (id: string) => string,
): HomeView {
  const whole: KnownBlock[] = [];
  const shown = cards.flatMap(({ card, address }) => {
    const [part, ...rest] = render({ ...card, notify: [] }, groupName);
    const blocks =
      part && rest.length === 0 ? [...plainBlocks(part), ...prose(`In ${whereIs(address, self)}`)] : [];
    // Nobody may decide on what they see only part of.
    if (blocks.length === 0 || !fits([...whole, ...blocks])) {
      const title = literal(card.title ?? "A card");
      return prose(`**${title}** is too long to show here. It waits in ${whereIs(address, self)}.`);
    }
    whole.push(...blocks, { type: "divider" });
    return [...blocks, { type: "divider" } as const];
  });
  const more =
    moreCards > 0 ? prose(`And ${plural(moreCards, "more card")}, to come once these are decided.`) : [];
  return {
    type: "home",
    private_metadata: dm,
    blocks: [
      ...(shown.length > 0 ? [header("Waiting for you"), ...shown, ...more] : []),
      ...sections.flatMap(({ title, markdown }) => [header(title), ...prose(markdown)]),
    ],
  };
}

function whereIs({ channel, thread }: Address, self: Pick<Identity, "url">): string {
  const place = isDirect(channel) ? "our DM" : `<#${channel}>`;
  return thread ? `[this thread](${permalinkOf(self, channel, { ts: thread })}) of ${place}` : place;
}

const header = (title: string): KnownBlock => ({ type: "header", text: plainText(title) });

/** As rich text, since Markdown blocks are for messages only. */
function prose(markdown: string): KnownBlock[] {
  return renderProse({ kind: "text", markdown }).slice(0, 1).flatMap(plainBlocks);
}

function fits(blocks: KnownBlock[]): boolean {
  return blocks.length <= CARD_BLOCKS && Buffer.byteLength(JSON.stringify(blocks)) <= CARD_BYTES;
}
