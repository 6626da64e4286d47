import { el } from "../dom.js";
import { personName } from "../format.js";
import { badge, placeholder, time } from "../pieces.js";
import { chatLink, type Route, timelineLink } from "../routes.js";
import { live, page, placeName } from "./page.js";
import { table } from "./table.js";
import type { Approvals } from "./wire.js";

const names = (ids: string[]): string => ids.map(personName).join(", ");

export function approvalsView({ signal }: Route): HTMLElement {
  const show = table<Approvals["approvals"][number]>(
    ({ interaction }) => interaction,
    {
      Tool: ({ tool, conversation, brief, reasons }) => [
        el("a", { href: timelineLink(conversation) }, el("code", {}, tool)),
        brief && el("p", {}, brief),
        reasons && el("p", { class: "muted" }, `Why: ${reasons.join("; ")}`),
      ],
      Requester: ({ requester }) => personName(requester),
      Card: ({ place }) =>
        place.web ? el("a", { href: chatLink(place.web) }, placeName(place)) : placeName(place),
      Approvers: ({ approvers }) => names(approvers) || el("span", { class: "muted" }, "None named"),
      Votes: ({ votes, quorum }) => [badge(`${votes.length} of ${quorum}`, "warn"), " ", names(votes)],
      Opened: ({ openedAt }) => time(openedAt),
      Expires: ({ expiresAt }) => time(expiresAt),
    },
    placeholder("Nothing is waiting", "An action that needs approval is listed here until it is decided."),
  );
  const more = el("p", { class: "muted" });
  const list = live<Approvals>(
    signal,
    () => "approvals",
    ({ approvals, total }) => {
      more.textContent =
        total > approvals.length
          ? `These are the oldest ${approvals.length} of ${total.toLocaleString()}.`
          : "";
      return show(approvals);
    },
  );
  return page(
    "Waiting approvals",
    "Oldest first. Each is decided on its card, where it was posted.",
    list.element,
    more,
  );
}
