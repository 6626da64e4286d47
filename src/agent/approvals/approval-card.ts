import type { Card } from "../../ports/content.js";
import { clip, oneLine } from "../../util/text.js";
import { code, literal, mention } from "../../util/wording.js";
import { maskSecrets } from "../calls/audit.js";
import type { Call, Review } from "../calls/state.js";
import { unlink } from "../guard/links.js";
import type { World } from "../runtime/change.js";
import { showArguments, showFields, textBlock, verbatim, visible } from "./arguments.js";
import type { CardView } from "./open-cards.js";
import { remarksOn } from "./warnings.js";

const TITLE_LENGTH = 150;

type Shown = Pick<Card, "title" | "markdown" | "details" | "readable">;

/** Secrets are masked, since it goes into notifications and the audit log. */
export function titleOf(
  { tools, settings }: World,
  { tool, args, secrets, exposure }: Call,
): string | undefined {
  const title = clip(oneLine(tools.traits(tool)?.title?.(maskSecrets(args, secrets)) ?? ""), TITLE_LENGTH);
  return (settings.guard && exposure ? unlink(title) : title) || undefined;
}

/** What an approval card says of its call, above its footer. */
export function describeCall(world: World, card: CardView, warnings: string[]): Shown {
  const { call, interaction } = card;
  const own = visible(
    call.title ?? clip(world.tools.traits(call.tool)?.summary ?? `Run ${call.tool}?`, TITLE_LENGTH),
  );
  const isUnknown = interaction.kind === "unknown";
  const title = isUnknown ? `Did ${call.tool} run? ${own}` : own;
  const headline = isUnknown ? `**Did ${code(call.tool)} run?** ${literal(own)}` : `**${literal(own)}**`;
  const remarks = [...remarksOn(world, card), ...warnings, interaction.note].filter(Boolean).join("\n");
  const markdown = [`${headline}\n${origin(world, card)}`, remarks].filter(Boolean).join("\n\n");

  const sections = previewSections(call.review);
  const details = [
    showArguments(call.args),
    ...sections.map(([label, text]) => `${label}\n${verbatim(text)}`),
  ].join("\n\n");
  const blocks = sections.map(([label, text, language]) => `**${label}**\n${textBlock(text, language)}`);
  const readable = [showFields(call.args, call.review?.glosses), ...blocks].filter(Boolean).join("\n\n");
  // Labels that repeat for each item of a long list would make it harder to read, not easier.
  return { title, markdown, details, ...(readable.length <= 2 * details.length + 2000 && { readable }) };
}

/** A card on another platform than its request cannot mention the requester, so it names them. */
export function forCard({ settings }: World, { turn, interaction }: CardView, markdown: string): string {
  const { requester, address } = turn;
  if (address.platform === interaction.address.platform) return markdown;
  const whence = settings.platforms.get(address.platform)?.whence ?? `on ${address.platform}`;
  return markdown.replaceAll(mention(requester), () => `${code(requester.name)} (${whence})`);
}

function origin(world: World, card: CardView): string {
  const { turn, call, interaction } = card;
  const isNearby =
    (interaction.routed || interaction.isPrivate) && turn.place.platform === interaction.address.platform;
  const where = turn.place.direct ? " in a DM" : ` in <#${turn.place.channel}>`;
  const link = interaction.routed && call.review?.link ? ` · [Open the thread](${call.review.link})` : "";
  return `Requested by ${forCard(world, card, mention(turn.requester))}${isNearby ? where : ""} · ${code(call.tool)}${link}`;
}

/** No argument's label can look like these, since none holds a comma. */
function previewSections({
  preview,
  changes,
  isOutdated,
}: Partial<Review> = {}): [label: string, text: string, language?: string][] {
  if (!preview) return [];
  if (!preview.digest) return [["The preview failed, so nothing is checked before this runs:", preview.text]];
  if (isOutdated) return [["Preview, from before that try:", preview.text]];
  const current: [string, string] = ["Preview, checked again just before it runs:", preview.text];
  return changes ? [["Changed, since the last card:", changes, "diff"], current] : [current];
}
