import { session } from "./api.js";
import { chatView } from "./chat/view.js";
import { el, fill } from "./dom.js";
import { drafts } from "./drafts.js";
import { messageOf } from "./format.js";
import { approvalsView } from "./operator/approvals.js";
import { auditView } from "./operator/audit.js";
import { healthView } from "./operator/health.js";
import { timelinesView } from "./operator/timelines.js";
import { usageView } from "./operator/usage.js";
import { brand, placeholder } from "./pieces.js";
import { guardPresses } from "./presses.js";
import { currentRoute, type Route } from "./routes.js";
import { signInPage } from "./sign-in.js";

const SECTIONS = [
  { name: "chat", title: "Chat", view: chatView },
  { name: "approvals", title: "Approvals", view: approvalsView },
  { name: "timelines", title: "Timelines", view: timelinesView },
  { name: "audit", title: "Audit", view: auditView },
  { name: "usage", title: "Usage", view: usageView },
  { name: "health", title: "Health", view: healthView },
];

let visit = new AbortController();

function show(signOutReason = ""): void {
  visit.abort();
  visit = new AbortController();
  if (session.token()) showSection(currentRoute(visit.signal));
  else showSignIn(signOutReason);
}

function showSignIn(reason: string): void {
  document.title = "Sign in · Errand";
  fill(document.body, signInPage(reason, show));
  document.querySelector("input")?.focus();
}

function showSection(route: Route): void {
  const current = SECTIONS.find(({ name }) => name === route.section);
  const links = SECTIONS.map(({ name, title }) =>
    el("a", { href: `#${name}`, "aria-current": name === route.section && "page" }, title),
  );
  const header = el(
    "header",
    {},
    brand(),
    el("nav", { "aria-label": "Sections" }, links),
    el("button", { class: "quiet sign-out", onclick: signOut }, "Sign out"),
  );
  const view = current?.view(route) ?? placeholder("There is no such page", "Pick one from the menu.");
  document.title = `${current?.title ?? "Not found"} · Errand`;
  fill(document.body, el("div", { class: "app" }, header, el("main", {}, view)));
  // Screen readers then announce the page, and Tab goes on from there.
  view.querySelector("h1")?.focus();
}

function signOut(): void {
  drafts.drop();
  session.signOut();
}

/** The link that `errand console` prints holds the token, which must not stay in the address. */
function arrive(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) {
    show();
    return;
  }
  history.replaceState(null, "", "#chat");
  session.signIn(token).then(
    () => show(),
    (error) => show(messageOf(error)),
  );
}

guardPresses();
addEventListener("hashchange", arrive);
addEventListener("signout", (event) => show((event as CustomEvent<string>).detail));
arrive();
