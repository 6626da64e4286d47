import { type Child, el } from "../dom.js";
import { capitalized, count } from "../format.js";
import { badge } from "../pieces.js";
import type { Route } from "../routes.js";
import { live, page } from "./page.js";
import type { HealthReport } from "./wire.js";

export function healthView({ signal }: Route): HTMLElement {
  const health = live<HealthReport>(signal, () => "health", renderHealth);
  const about = ["Of the replica that answers. ", el("code", {}, "errand doctor"), " checks more."];
  return page("Health", about, health.element);
}

function renderHealth(report: HealthReport): HTMLElement {
  const { ready, draining, adapters, store, model, mcp, documents, skills } = report;
  const status = (isGood: boolean, good: string, bad: string): HTMLElement =>
    isGood ? badge(good, "good") : badge(bad, "bad");
  return el(
    "div",
    { class: "tiles" },
    tile(
      "Errand",
      check("This replica", status(ready, "ready", draining ? "stopping" : "not ready")),
      store.problem
        ? check(store.name, badge("problem", "warn"), store.problem)
        : check(store.name, status(store.reachable, "reachable", "unreachable")),
      check("Model", model ? el("code", {}, model) : badge("not set", "warn")),
    ),
    tile(
      "Platforms",
      adapters.map((adapter) =>
        check(capitalized(adapter.platform), status(adapter.ready, "connected", "disconnected")),
      ),
    ),
    tile(
      "MCP servers",
      mcp.map(({ name, state, tools, problem }) =>
        check(name, badge(state), problem ?? count(tools, "tool")),
      ),
      mcp.length === 0 && el("li", { class: "muted" }, "None is configured."),
    ),
    tile(
      "Documents and skills",
      files(documents.indexing ? "Documents (indexing)" : "Documents", documents),
      files("Skills", skills),
    ),
  );
}

const tile = (title: string, ...checks: Child[]): HTMLElement =>
  el("section", { class: "panel stack" }, el("h2", {}, title), el("ul", { class: "checks" }, checks));

const check = (name: string, status: Child, note?: string): HTMLElement =>
  el("li", {}, el("span", {}, name), status, note && el("p", { class: "muted" }, note));

const files = (title: string, { count: loaded, problems }: HealthReport["skills"]): Child => [
  check(title, el("b", {}, loaded.toLocaleString())),
  problems.map(({ file, reason }) => check(file, badge("problem", "warn"), reason)),
];
