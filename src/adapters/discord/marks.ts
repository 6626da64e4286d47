// Discord has no message metadata, so what a message is shows only in its invisible ending.

const INVISIBLE = "\u200b";
/** Ends every card, checklist and notice, and no answer. */
export const MARK = ` ${INVISIBLE}`;

/** Where a message stands in its approval card. Before `MARK`, it has one to four more invisible characters. */
const POSITIONS = ["only", "first", "middle", "last"] as const;
const CARD_MARK = / (\u200b{1,4}) \u200b$/;
const ANY_MARK = /(?: \u200b{1,4})? \u200b$/;
export const MAX_MARK_LENGTH = 1 + POSITIONS.length + MARK.length;

type Position = (typeof POSITIONS)[number];
type Marked = { content: string };

export function approvalMark(index: number, count: number): string {
  const later: Position = index === count - 1 ? "last" : "middle";
  const position = count === 1 ? "only" : index === 0 ? "first" : later;
  return ` ${INVISIBLE.repeat(POSITIONS.indexOf(position) + 1)}${MARK}`;
}

export const isCardOrNotice = ({ content }: Marked): boolean => content.endsWith(MARK);
export const withoutMarks = ({ content }: Marked): string => content.replace(ANY_MARK, "");

/** Undefined for anything but a part of an approval card. */
export function positionOf({ content }: Marked): Position | undefined {
  return POSITIONS[(CARD_MARK.exec(content)?.[1]?.length ?? 0) - 1];
}

/**
 * The parts of a long card, given one of them and the bot's messages on each side, oldest first. Where
 * two cards were posted at once their parts cannot be told apart, and only the one is certain.
 */
export function partsAround<Part extends Marked>(earlier: Part[], part: Part, later: Part[]): Part[] {
  const all = [...earlier, part, ...later].filter((each) => (positionOf(each) ?? "only") !== "only");
  const positions = all.map(positionOf);
  const at = all.indexOf(part);
  const start = positions.slice(0, at).lastIndexOf("last") + 1;
  const end = positions.indexOf("last", at) + 1;
  const isOneCard =
    end > 0 && positions.lastIndexOf("first", end - 1) === start && (positions[end] ?? "first") === "first";
  return isOneCard ? all.slice(start, end) : [part];
}
