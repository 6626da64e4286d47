import type { Alert } from "../../ports/alerts.js";
import type { ListenRule } from "../../ports/settings.js";
import { duration, plural } from "../../util/wording.js";
import { channelSettings } from "../access/channels.js";
import { refusePlace } from "../access/rules.js";
import { channelIdOf } from "../ids.js";
import type { ResolvedMessage } from "../runtime/events.js";
import type { Services } from "../runtime/services.js";
import { groupIdOf } from "./state.js";
import { FIRST_LOOK } from "./thread.js";

/** Gives an app's post a brief if a `listen` rule wants it looked at. Without one, it is dropped. */
export async function admitAppPost(
  post: ResolvedMessage,
  services: Pick<Services, "settings" | "store" | "log" | "post">,
): Promise<ResolvedMessage> {
  const { settings, store, log } = services;
  const { person, place } = post;
  const names = [person.id, person.name].map((name) => name.toLowerCase());
  const holdsOneOf = (parts: string[]): boolean =>
    parts.some((part) => post.text.toLowerCase().includes(part.toLowerCase()));
  const rules = channelSettings(settings, place).listen ?? [];
  const rule = rules.find(
    ({ app, match, resolved }) =>
      names.includes(app.toLowerCase()) &&
      (match.length === 0 || holdsOneOf(match) || resolved.some((words) => holdsWords(post.text, words))),
  );
  if (!rule || refusePlace(settings, person, place)) return post;
  // No limit may keep out the news that withdraws a card.
  if (rule.resolved.some((words) => holdsWords(post.text, words)))
    return (await toGroup(post, rule, true, services)) ?? post;

  const { count, windowMs } = rule.rateLimit;
  const { total, resetInMs } = await store.count(
    `listen:${channelIdOf(place)}:${rules.indexOf(rule)}:${windowMs}`,
    1,
    windowMs,
  );
  if (total <= count) {
    const alone = { ...post, brief: FIRST_LOOK, instructions: rule.instructions };
    return (await toGroup(post, rule, false, services)) ?? alone;
  }
  log.warn({ channel: place.channel, app: person.id, code: "listen_limit" }, "app post not looked at");
  // Said once, or a storm of alerts would become a storm of notices.
  if (total > count + 1) return post;
  const limit = `${plural(count, "post")} every ${duration(windowMs)}`;
  return {
    ...post,
    refusal: `I've reached my limit of ${limit} from this app, and will look again in ${duration(resetInMs)}. Mention me to ask.`,
  };
}

/** Undefined for a post in which the rule finds no key. */
async function toGroup(
  post: ResolvedMessage,
  rule: ListenRule,
  isResolved: boolean,
  services: Pick<Services, "post">,
): Promise<ResolvedMessage | undefined> {
  const { key, at, person, place, address, text } = post;
  const [whole, groupKey = whole] = rule.key?.exec(text) ?? [];
  if (!groupKey) return undefined;
  const alert: Alert = {
    key,
    at,
    source: person,
    to: { platform: place.platform, channel: place.channel },
    groupKey,
    isResolved,
    title: text.trim().split("\n", 1).join(),
    text,
    instructions: rule.instructions,
  };
  await services.post(groupIdOf(alert), `alert:${key}`, { type: "alert", alert, thread: { place, address } });
  return { ...post, forwarded: true };
}

/** Whole, so that "unresolved" is not "resolved". */
function holdsWords(text: string, words: string): boolean {
  const spaced = (each: string): string =>
    ` ${each
      .toLowerCase()
      .replace(/[^\p{L}\p{N}\s]/gu, " $& ")
      .replace(/\s+/g, " ")
      .trim()} `;
  return spaced(text).includes(spaced(words));
}
