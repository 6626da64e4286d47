import { holds, LIMITS } from "../../agent/index.js";
import type { Alert } from "../../ports/alerts.js";
import { asText, isObject, type Json, type JsonObject, leavesOf, valueAt } from "../../ports/json.js";
import type { Condition, Webhook } from "../../ports/settings.js";
import { fillArguments, fillTitle, placeholdersIn } from "../../tools/cards/templates.js";
import { clip, oneLine } from "../../util/text.js";
import { excerpt } from "./excerpt.js";

const TITLE_LENGTH = 200;

// Where the settings are silent, the first of these that the payload can fill is taken.
// `item` is what a GitHub event is about, and `group` what tells one of Alertmanager's groups from the next.
const ITEMS = ["workflow_run", "workflow_job", "check_run", "pull_request", "issue", "discussion", "alert"];
const TITLES = [
  "{commonLabels.alertname}: {commonAnnotations.summary}",
  "{alerts.0.labels.alertname} ({group})",
  "{alerts.0.labels.alertname}",
  "{repository.full_name}: {item.name} on {item.head_branch} ({item.conclusion})",
  "{repository.full_name}: {item.title} ({action})",
  "{repository.full_name}: {item.name} ({action})",
  "{repository.full_name}: {event}",
  "{title}",
  "{summary}",
  "{message}",
  "{text}",
];
const KEYS = [
  "{groupKey}",
  "{repository.full_name} {item.workflow_name} {item.name} {item.head_branch}",
  "{repository.full_name} {item.name} {item.head_branch}",
  "{item.html_url}",
];
const ENDINGS: Condition[] = [
  { path: ["status"], test: "in", value: ["resolved"] },
  { path: ["item", "conclusion"], test: "in", value: ["success"] },
  { path: ["action"], test: "in", value: ["closed", "fixed"] },
];

export type Report = Pick<Alert, "groupKey" | "isResolved" | "title" | "text">;

/** What a payload says, or why it starts nothing. `event` is GitHub's name for its kind. */
export function readReport(webhook: Webhook, payload: Json, event?: string): Report | { ignored: string } {
  if (event === "ping") return { ignored: "It is a ping." };
  const fields: JsonObject = typeof payload === "object" ? { ...(payload as JsonObject) } : { text: payload };
  const item = ITEMS.map((name) => fields[name]).find(isObject) ?? null;
  const known = { ...fields, item, group: groupOf(fields), event: event ?? null };
  const meets = (root: Json) => (condition: Condition) => holds(condition, valueAt(root, condition.path));

  const groupKey = webhook.key ? firstFilled([webhook.key], fields) : firstFilled(KEYS, known);
  const isResolved = webhook.resolved
    ? webhook.resolved.every(meets(payload))
    : groupKey !== undefined && ENDINGS.some(meets(known));
  if (isResolved && groupKey === undefined) return { ignored: "It is resolved, but has no key." };
  // The end of an alert seldom holds what its start was matched by.
  const isWanted = isResolved || (webhook.match.when.every(meets(payload)) && holdsText(webhook, payload));
  if (!isWanted) return { ignored: "It does not meet the webhook's match." };

  const title = webhook.title ? ownTitle(webhook.title, fields) : undefined;
  const heading = event ? `GitHub event: ${event}\n` : "";
  return {
    groupKey,
    isResolved,
    title: clip(oneLine(title ?? firstFilled(TITLES, known) ?? `Webhook ${webhook.name}`), TITLE_LENGTH),
    text: heading + excerpt(payload, LIMITS.appPostCharacters - heading.length),
  };
}

function groupOf({ groupLabels = null }: JsonObject): string {
  return Object.entries(isObject(groupLabels) ? groupLabels : {})
    .filter(([label]) => label !== "alertname")
    .map(([label, value]) => `${label}=${asText(value)}`)
    .join(", ");
}

function holdsText({ match: { texts } }: Webhook, payload: Json): boolean {
  if (texts.length === 0) return true;
  const values = leavesOf(payload).map(asText).join("\n").toLowerCase();
  return texts.some((text) => values.includes(text.toLowerCase()));
}

const has = (fields: JsonObject, path: string): boolean =>
  asText(valueAt(fields, path.split(".")) ?? "").trim() !== "";

function firstFilled(templates: string[], fields: JsonObject): string | undefined {
  const template = templates.find((each) => placeholdersIn(each).every((path) => has(fields, path)));
  return template && asText(fillArguments({ template }, fields).template);
}

/** A title with gaps still says something, unless it is nothing but gaps. */
function ownTitle(template: string, fields: JsonObject): string | undefined {
  const hasAny = placeholdersIn(template).some((path) => has(fields, path));
  return firstFilled([template], fields) ?? (hasAny ? fillTitle(template, fields) : undefined);
}
