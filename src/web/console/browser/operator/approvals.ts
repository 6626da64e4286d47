import { type Child, el } from "../dom.js";
import { count, personName } from "../format.js";
import { badge, placeholder, time } from "../pieces.js";
import { type Route, timelineLink } from "../routes.js";
import { argumentList, muted, placeName, threadLink } from "./cells.js";
import { Filters } from "./filters.js";
import { live, page } from "./page.js";
import { table } from "./table.js";
import type { Approvals } from "./wire.js";

type Approval = Approvals["approvals"][number];

const names = (people: { name: string }[], type: "conjunction" | "disjunction" = "conjunction"): string =>
  new Intl.ListFormat("en", { type }).format(people.map(({ name }) => name));

export function approvalsView(route: Route): HTMLElement {
  const filters = new Filters(route, {
    call: { label: "Call", type: "name" },
    user: { label: "Asked by", type: "name" },
  });
  const show = table<Approval>(
    ({ interaction }) => interaction,
    {
      Call: describeCall,
      "Asked by": ({ requester, requesterName, place, askedIn = place, conversation }) => [
        el("p", {}, requesterName ?? personName(requester)),
        muted(threadLink(askedIn, placeName(askedIn)) ?? placeName(askedIn)),
        muted(el("a", { href: timelineLink(conversation) }, "Timeline")),
      ],
      "Waits for": (approval) => [
        approval.needs.map((need) => el("p", {}, describeNeed(need, approval))),
        approval.signers.length > 0 && muted(`Signed by ${names(approval.signers)}`),
        approval.routed && muted(`The card is in ${placeName(approval.place)}`),
      ],
      Opened: ({ openedAt, expiresAt }) => [time(openedAt), muted("Expires ", time(expiresAt))],
    },
    placeholder(
      "No waiting cards found",
      "An action that needs approval is listed here until it is decided.",
    ),
  );
  const list = live<Approvals>({
    signal: route.signal,
    path: () => `approvals${filters.query({ limit: "50" })}`,
    render: ({ approvals, total, next }) =>
      show(approvals, filters.pager(next, total > 0 ? count(total, "card") : "")),
  });
  const about = "Unknown outcomes first, then the oldest. Each is decided on its card.";
  return page("Waiting approvals", about, [], filters.form(list.refresh), list.element);
}

function describeCall({ tool, title, arguments: args, reasons, outcomeUnknown }: Approval): Child {
  return [
    outcomeUnknown && el("p", {}, badge("outcome unknown", "bad"), " It may have run: check first."),
    el("p", {}, title && [el("b", {}, title), " "], el("code", {}, tool)),
    args ? argumentList(args) : muted("Its arguments are only on its card."),
    reasons && !outcomeUnknown && muted(`Why: ${reasons.join("; ")}`),
  ];
}

function describeNeed(need: Approval["needs"][number], { requester, outcomeUnknown }: Approval): string {
  const { from, except } = need;
  const howMany = need.count > 1 ? `${need.count} of: ` : "";
  const but = except.length > 0 ? `, but not ${names(except, "disjunction")}` : "";
  if (from === "anyone")
    return `${need.count > 1 ? `Any ${need.count} members` : "Any member"} who can see the card${but}`;
  const [first, ...others] = from;
  if (!first) return `Nobody is left who can ${outcomeUnknown ? "run it again" : "sign"}`;
  if (first.id === requester && others.length === 0) return `Only ${first.name}, who asked`;
  return `${howMany}${names(from, need.count > 1 ? "conjunction" : "disjunction")}${but}`;
}
