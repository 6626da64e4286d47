import type { BudgetName } from "../../ports/settings.js";
import type { OfferedTool, Toolbox } from "../../ports/tools.js";
import { clip } from "../../util/text.js";
import { bullets, code, duration, literal, mention, money } from "../../util/wording.js";
import { mayManage } from "../access/rules.js";
import { showArguments } from "../approvals/arguments.js";
import { cardsWaitingFor, MOST_COUNTED, type WaitingCard } from "../approvals/waiting-cards.js";
import { type AuditRecord, latestAudit } from "../calls/audit.js";
import { parametersOf } from "../calls/typed-arguments.js";
import { listGrants } from "../grants/commands.js";
import { channelIdOf } from "../ids.js";
import { sum } from "../memory/tokens.js";
import { type Unit, usedToday } from "../models/budgets.js";
import { scopeOf } from "../runtime/conversation.js";
import type { CommandReply } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import type { Asker, Turn } from "../turn/state.js";

const MOST_LISTED = 20;
const MOST_TOOLS_DESCRIBED = 40;

const COMMANDS = [
  "`tools`: what I can do here",
  "`run TOOL key=value …`: call a tool yourself",
  "`approve`, `deny`: decide the card that waits here",
  "`approvals`: the cards that wait for you, and grants; `revoke ID` ends one",
  "`stop`: cancel your request",
  "`status`: what is running or waiting here",
  "`memory`: the facts saved here; `forget ID` removes one",
  "`schedules`: what is scheduled here; `cancel ID` ends one",
  "`reset`: start this conversation afresh",
  "`accounts`: your own sign-ins; `disconnect NAME` ends one",
  "`usage`: today's tokens and cost",
  "`audit`: the latest tool calls here",
];

export function help({ place }: Asker, { models }: Pick<Job, "models">): CommandReply {
  const opening =
    models.chainFor(place).length > 0
      ? "Ask me in your own words. These commands need no model:"
      : `No model is set${models.isEmpty ? "" : " here"}, but these commands work:`;
  return { markdown: `${opening}\n${bullets(COMMANDS)}` };
}

export async function listTools(
  turn: Asker,
  { tools, current }: Pick<Job, "tools" | "current">,
): Promise<CommandReply> {
  await tools.whenListed();
  const offered = tools.offer(scopeOf(turn, current())).filter(({ summary }) => summary);
  const line = (spec: OfferedTool): string => {
    const required = Array.isArray(spec.parameters.required) ? spec.parameters.required : [];
    const keys = [...parametersOf(spec).keys()].map((key) =>
      required.includes(key) ? `${key}=` : `[${key}=]`,
    );
    const mark = tools.traits(spec.name)?.effect === "write" ? " (write)" : "";
    return `${code([spec.name, ...keys].join(" "))}${mark}: ${literal(clip(spec.summary ?? "", 200))}`;
  };
  const rest = offered.slice(MOST_TOOLS_DESCRIBED).map(({ name }) => code(name));
  const lines = [
    ...offered.slice(0, MOST_TOOLS_DESCRIBED).map(line),
    ...(rest.length > 0 ? [`Also: ${rest.join(", ")}`] : []),
  ];
  return { markdown: [bullets(lines) || "You have no tools here.", ...outagesOf(tools)].join("\n\n") };
}

function outagesOf(tools: Toolbox): string[] {
  return tools
    .outages()
    .map((name) => `The tool server ${code(name)} is not working. My log and \`errand doctor\` say why.`);
}

export function status(
  turn: Asker,
  {
    models,
    storeName,
    adapters,
    tools,
    current,
  }: Pick<Job, "models" | "storeName" | "adapters" | "tools" | "current">,
): CommandReply {
  const connections = [...adapters.values()].map(
    (adapter) => `${adapter.platform}${adapter.isReady() ? "" : " (reconnecting)"}`,
  );
  const chain = models.chainFor(turn.place);
  const names = chain.map(
    ({ name, downUntil }) => code(name) + (chain.length > 1 && downUntil > Date.now() ? " (failing)" : ""),
  );
  const setUp = `Model: ${names.join(", then ") || "none"}. Store: ${storeName}. Connected to: ${connections.join(", ")}.`;
  const line = ({ requester, state, begun, calls }: Turn): string => {
    const waiting = calls.filter((call) => call.state !== "done").map(({ tool }) => tool);
    const open = [...new Set(waiting)].map((tool) => {
      const times = waiting.filter((other) => other === tool).length;
      return times > 1 ? `${code(tool)} (${times} calls)` : code(tool);
    });
    return `${literal(requester.name)}'s request is ${begun ? state.replaceAll("_", " ") : "queued"}${open.length > 0 ? `: ${open.join(", ")}` : ""}`;
  };
  const open = current().turns.filter(
    (other) => other.id !== turn.id && (other.command?.name ?? "run") === "run",
  );
  return {
    markdown: `${[setUp, ...outagesOf(tools)].join("\n")}\n${bullets(open.map(line)) || "Nothing is running or waiting here."}`,
  };
}

export async function usage(asker: Asker, job: Pick<Job, "store" | "settings">): Promise<CommandReply> {
  const owners = { user: "You", channel: "This channel", total: "Everyone" };
  const sections = (await usageOf(asker, job)).map(
    ({ title, budgets }) =>
      `**${title} today (UTC)**\n${bullets(budgets.map(({ name, words }) => `${owners[name]}: ${words}`))}`,
  );
  return { markdown: sections.join("\n\n") };
}

export async function ownUsage(asker: Asker, job: Pick<Job, "store" | "settings">): Promise<string> {
  const lines = (await usageOf(asker, job)).map(
    ({ title, budgets }) => `${title}: ${budgets.find(({ name }) => name === "user")?.words}`,
  );
  return bullets(lines);
}

function usageOf(
  { place, requester }: Asker,
  { store, settings }: Pick<Job, "store" | "settings">,
): Promise<{ title: string; budgets: { name: BudgetName; words: string }[] }[]> {
  const section = async (title: string, unit: Unit, show: (amount: number) => string) => ({
    title,
    budgets: (await usedToday(unit, store, settings, { place, personId: requester.id })).map(
      ({ name, used, limit }) => ({
        name,
        words: `${show(used)}${Number.isFinite(limit) ? ` of ${show(limit)}` : ""}`,
      }),
    ),
  });
  const hasPrices = [settings.model, ...settings.models.values()].some(({ prices }) => prices);
  return Promise.all([
    section("Tokens used", "tokens", (tokens) => tokens.toLocaleString("en-US")),
    ...(hasPrices ? [section("Cost", "cost", money)] : []),
  ]);
}

export async function audit(
  { place, requester }: Asker,
  { store, settings }: Pick<Job, "store" | "settings">,
): Promise<CommandReply> {
  if (!mayManage(settings, requester)) {
    return { markdown: "Only an admin can read the audit log.", whisper: true };
  }
  const line = (record: AuditRecord): string => {
    const approvers = record.approvers.map(({ name }) => literal(name)).join(" and ");
    const args = record.isPrivate ? "(private)" : showArguments(record.arguments);
    const call = code(`${record.tool} ${clip(args.replaceAll("\n", " "), 200)}`);
    const grant = record.grant ? `, under grant ${record.grant.id}` : "";
    const when = record.endedAt.slice(0, 16).replace("T", " ");
    return `${when} ${call} for ${literal(record.requester.name)}${approvers ? `, approved by ${approvers}` : grant}: ${literal(record.outcome)}`;
  };
  const records = await latestAudit(store, { channelId: channelIdOf(place), limit: MOST_LISTED });
  if (records.length === 0) return { markdown: "No tool has been called here." };
  // With admins set, the rest of the channel may not read it.
  return {
    markdown: `**Latest tool calls here (UTC)**\n${bullets(records.map(line))}`,
    whisper: settings.admins.length > 0,
  };
}

/** Private, since it names requests from other channels. */
export async function approvals(turn: Asker, job: Pick<Job, "store" | "settings">): Promise<CommandReply> {
  const line = ({
    tool,
    brief = tool,
    requesterId,
    requester,
    inDm,
    address,
    expiresAt,
  }: WaitingCard): string =>
    `${literal(brief)} for ${mention(requester ?? { id: requesterId })} in ${inDm ? "your DM" : `<#${address.channel}>`}, expires in ${duration(expiresAt - Date.now())}`;

  const cards = await cardsWaitingFor(job.store, turn);
  // A storm of like alerts takes one line.
  const alike = new Map<string, WaitingCard[]>();
  for (const card of cards.sort((a, b) => a.expiresAt - b.expiresAt)) {
    const key = JSON.stringify([card.brief ?? card.id, card.address.channel]);
    alike.set(key, [...(alike.get(key) ?? []), card]);
  }
  const groups = [...alike.values()];
  const lines = groups
    .slice(0, MOST_LISTED)
    .flatMap((group) =>
      group
        .slice(0, 1)
        .map((first) => line(first) + (group.length > 1 ? `, and ${group.length - 1} like it` : "")),
    );
  const rest = sum(groups.slice(MOST_LISTED), ({ length }) => length);
  if (rest > 0) lines.push(`and ${cards.length === MOST_COUNTED ? "at least " : ""}${rest} more`);
  const waiting = lines.length > 0 ? `**Waiting for you**\n${bullets(lines)}` : "No card waits for you.";
  return {
    markdown: `${waiting}\n\n${await listGrants(turn, job)}`.trim(),
    whisper: true,
  };
}
