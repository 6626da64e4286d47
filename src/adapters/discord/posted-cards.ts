import type { Place, Remark } from "../../ports/events.js";
import type { Api } from "./api.js";
import type { Directory } from "./directory.js";
import { timeOf } from "./ids.js";
import { partsAround, positionOf, withoutMarks } from "./marks.js";
import { type Message, personOf, textOf } from "./text.js";

const MAX_NAMES = 20;

/** All of the approval card that this message is part of, if it is. */
export async function cardAround(
  api: Api,
  directory: Directory,
  part: Message,
  place: Place,
): Promise<Remark[]> {
  const isOwn = ({ author }: Message): boolean => author.id === directory.botId;
  const position = isOwn(part) && positionOf(part);
  if (!position) return [];
  const beside = async (side: "before" | "after"): Promise<Message[]> =>
    (await api.messages(part.channel_id, { [side]: part.id }).catch(() => [])).filter(isOwn);
  const parts =
    position === "only" ? [part] : partsAround(await beside("before"), part, await beside("after"));
  const mentions = await peopleIn(directory, parts, place);
  return parts.map((message) => ({
    at: timeOf(message.id),
    author: personOf(message.author),
    text: textOf({ ...message, content: withoutMarks(message), mentions }, directory),
  }));
}

/** Discord lists only those whom a message pinged. */
async function peopleIn(
  directory: Directory,
  messages: Message[],
  { workspace }: Place,
): Promise<Message["mentions"]> {
  const ids = messages.flatMap(({ content }) => content.match(/(?<=<@)\d+(?=>)/g) ?? []);
  const lookUps = [...new Set(ids)]
    .slice(0, MAX_NAMES)
    .map((id) => directory.user(id, workspace).catch(() => undefined));
  return (await Promise.all(lookUps)).filter((user) => user !== undefined);
}
