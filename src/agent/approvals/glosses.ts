import type { Workspace } from "../../ports/adapter.js";
import type { Place } from "../../ports/events.js";
import { type JsonObject, textsIn } from "../../ports/json.js";
import { within } from "../../util/async.js";

const MOST_LOOK_UPS = 20;
/** A card is better with an id than late. */
const LOOK_UP_MS = 3000;

export const MENTION = /<[@#]([\w:.-]+)>/g;
/** Loose, since the platform says whether it is one. */
const BARE_ID = /^[A-Z\d]{9,20}$/;
const CRON = /^([\d*,/-]+ +){3}([\w*,/#-]+ +)[\w*,/#-]+$/;

/** Words for those of a call's values that people cannot read as they are: people, channels and cron lines. */
export async function glossesFor(
  args: JsonObject,
  place: Place,
  workspace: Workspace | undefined,
): Promise<[string, string][]> {
  const texts = [...new Set(textsIn(args))];
  const mentions = texts.flatMap((text) => text.match(MENTION) ?? []);
  const ids = [...new Set([...mentions, ...texts.filter((text) => BARE_ID.test(text))])].slice(
    0,
    MOST_LOOK_UPS,
  );
  const nameOf = async (token: string): Promise<string | undefined> =>
    workspace?.nameOf &&
    within(LOOK_UP_MS, workspace.nameOf(token.replace(MENTION, "$1"), place)).catch(() => undefined);
  const crons = texts.filter(
    (text) => text.length < 100 && CRON.test(text) && (text.includes("*") || text === args.cron),
  );
  const found = await Promise.all([...ids.map(nameOf), ...crons.map(cronInWords)]);
  return [...ids, ...crons].flatMap((value, index): [string, string][] => {
    const words = found[index];
    return words ? [[value, words]] : [];
  });
}

async function cronInWords(cron: string): Promise<string | undefined> {
  const { default: cronstrue } = await import("cronstrue");
  try {
    return cronstrue.toString(cron, { use24HourTimeFormat: true, verbose: true });
  } catch {
    return undefined;
  }
}
