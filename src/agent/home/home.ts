import type { Address } from "../../ports/events.js";
import type { Home, Visitor } from "../../ports/home.js";
import { clip } from "../../util/text.js";
import { bullets, duration, literal } from "../../util/wording.js";
import { listAccounts } from "../accounts/commands.js";
import { briefOf } from "../approvals/arguments.js";
import { findCard, type OpenCard, openCards } from "../approvals/open-cards.js";
import { keyOf } from "../approvals/state.js";
import { cardsWaitingFor } from "../approvals/waiting-cards.js";
import { ownUsage } from "../commands/reports.js";
import { cardsIn } from "../delivery/state.js";
import { loadConversation } from "../runtime/format.js";
import type { Services } from "../runtime/services.js";
import { describeSchedule } from "../schedules/clock.js";
import type { Asker } from "../turn/state.js";
import { conversationsOf } from "./listings.js";
import { admitVisitor } from "./visit.js";

const MOST_CARDS = 10;
const MOST_LINES = 10;
const MOST_CONVERSATIONS = 100;

type CanRead = (address: Address) => Promise<boolean>;

export async function homeOf(visitor: Visitor, canRead: CanRead, services: Services): Promise<Home> {
  const asker = await admitVisitor(visitor, services);
  if ("refusal" in asker)
    return { cards: [], moreCards: 0, sections: [{ title: "No access", markdown: asker.refusal }] };
  const [cards, own, accounts, usage] = await Promise.all([
    cardsFor(asker, canRead, services),
    ownWork(asker, services),
    services.tools.accounts && listAccounts(asker, services, ""),
    ownUsage(asker, services),
  ]);
  const sections = [
    ...own,
    ...(accounts ? [{ title: "Your accounts", markdown: accounts.markdown }] : []),
    { title: "Your usage today (UTC)", markdown: usage },
  ];
  return { ...cards, sections };
}

async function cardsFor(
  asker: Asker,
  canRead: CanRead,
  { store }: Pick<Services, "store">,
): Promise<Omit<Home, "sections">> {
  const waiting = (await cardsWaitingFor(store, asker, { anywhere: true })).sort(
    (a, b) => a.openedAt - b.openedAt,
  );
  const channels = new Map(waiting.map(({ address }) => [address.channel, address]));
  const readable = await Promise.all(
    [...channels].map(async ([id, address]) => ((await canRead(address)) ? id : [])),
  );
  const visible = waiting.filter(({ address }) => readable.includes(address.channel));
  const cards = await Promise.all(
    visible.slice(0, MOST_CARDS).map(async ({ id, conversationId, address }) => {
      const { turns, outbox } = (await loadConversation(store, conversationId)).conversation;
      const open = findCard(turns, id);
      return cardsIn(outbox.filter(({ key }) => open && key === keyOf(open.interaction))).map((card) => ({
        card,
        address,
      }));
    }),
  );
  return { cards: cards.flat(), moreCards: Math.max(visible.length - MOST_CARDS, 0) };
}

async function ownWork(
  { place, requester }: Asker,
  { store }: Pick<Services, "store">,
): Promise<Home["sections"]> {
  const ids = (await conversationsOf(store, place, requester.id)).slice(0, MOST_CONVERSATIONS);
  const conversations = await Promise.all(
    ids.map(async (id) => (await loadConversation(store, id)).conversation),
  );
  const requests = conversations
    .flatMap(({ turns }) => openCards(turns))
    .filter(({ turn }) => turn.requester.id === requester.id)
    .sort((a, b) => a.interaction.expiresAt - b.interaction.expiresAt)
    .map(describeRequest);
  const schedules = conversations
    .flatMap((conversation) => conversation.schedules)
    .filter(({ creator }) => creator.id === requester.id)
    .sort((a, b) => a.nextAt - b.nextAt)
    .map((schedule) => `${describeSchedule(schedule)}, ${whereIs(schedule.place)}`);
  return [
    { title: "Your requests", markdown: listed(requests) || "None of your requests is waiting." },
    { title: "Your schedules", markdown: listed(schedules) || "You have none." },
  ];
}

function describeRequest({ turn, call, interaction }: OpenCard): string {
  const isQuestion = interaction.kind === "question";
  const what = literal(isQuestion ? clip(turn.text, 100) : briefOf(call));
  const awaited = { question: "your answer", approval: "approval", unknown: "someone to say whether it ran" }[
    interaction.kind
  ];
  return `${what}, ${whereIs(turn.place)}: waits for ${awaited}, ${duration(interaction.expiresAt - Date.now())} left`;
}

const whereIs = ({ direct, channel }: Asker["place"]): string => (direct ? "in our DM" : `in <#${channel}>`);

function listed(lines: string[]): string {
  const rest = lines.length - MOST_LINES;
  return bullets([...lines.slice(0, MOST_LINES), ...(rest > 0 ? [`and ${rest} more`] : [])]);
}
