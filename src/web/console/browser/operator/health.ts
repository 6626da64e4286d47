import { type Child, el, fill } from "../dom.js";
import { capitalized, count } from "../format.js";
import { badge, type Tone, time } from "../pieces.js";
import type { Route } from "../routes.js";
import { muted, prose } from "./cells.js";
import { live, page } from "./page.js";
import { table } from "./table.js";
import type { Check, HealthReport, Replica } from "./wire.js";

/** Longer than the store is waited for. */
const PATIENCE_MS = 5000;

const TONES: Record<Check["state"], Tone> = { ok: "good", idle: "plain", warning: "warn", failed: "bad" };
const WORST_FIRST = Object.keys(TONES).reverse();

const TITLES: Record<Check["kind"], (name: string) => Child> = {
  replica: (name) => name,
  settings: (version) => ["Settings ", el("code", {}, version)],
  store: (name) => name,
  model: (name) => ["Model ", el("code", {}, name)],
  receiving: (platform) => `${capitalized(platform)}, receiving`,
  sending: (platform) => `${capitalized(platform)}, sending`,
  mcp: (name) => ["MCP server ", el("code", {}, name)],
};

const VERDICTS: Record<HealthReport["state"], string> = {
  ok: "Nothing has failed.",
  warning: "Something needs a look.",
  failed: "Something has failed.",
};

const verdict = (tone: Tone, text: string): HTMLElement =>
  el("p", { class: `panel verdict ${tone}`, role: "status" }, text);

export function healthView({ signal }: Route): HTMLElement {
  const element = el("div", { class: "stack" });
  let drawn = "";
  const health = live<HealthReport>({
    signal,
    path: () => "health",
    patienceMs: PATIENCE_MS,
    render(report) {
      // Some times move at each answer, and must not take away text that is being selected.
      const gist = JSON.stringify(report).replace(/(T\d\d:\d\d):[\d.]+Z/g, "$1");
      if (gist !== drawn) fill(element, renderHealth(report));
      drawn = gist;
      return element;
    },
    unanswered: () =>
      verdict("bad", "Errand does not answer. It is stopped, or cannot be reached from here. Check its log."),
  });
  const about = [
    "The latest real outcome of each part. ",
    el("code", {}, "errand doctor"),
    " tries them now.",
  ];
  return page("Health", about, [], health.element);
}

function renderHealth({ state, replicas, documents, skills }: HealthReport): Child {
  const versions = new Set(replicas.map(({ settings }) => settings?.version));
  const files = [...documents.problems, ...skills.problems];
  const showFiles = table<(typeof files)[number]>(({ file }) => file, {
    File: ({ file }) => file,
    State: () => badge("warning", "warn"),
    Detail: ({ reason }) => reason,
  });
  return [
    verdict(TONES[state], VERDICTS[state]),
    versions.size > 1 && verdict("warn", "The replicas have different versions of the settings."),
    replicas.map((replica, index) => renderReplica(replica, index === 0 && replicas.length > 1)),
    el("h2", {}, "Documents and skills"),
    muted(
      `${count(documents.count, "document")}${documents.indexing ? " so far" : ""}, and ${count(skills.count, "skill")}.`,
    ),
    files.length > 0 && showFiles(files),
  ];
}

function renderReplica({ name, startedAt, checks }: Replica, isMarked: boolean): Child {
  const isTrouble = ({ state }: Check): number => Math.min(WORST_FIRST.indexOf(state), 2);
  const show = table<Check>((check) => String(checks.indexOf(check)), {
    Part: (check) => TITLES[check.kind](check.name),
    State: ({ state }) => badge(state === "idle" ? "not tried" : state, TONES[state]),
    Detail: ({ note }) => prose(note),
    When: ({ at }) => at && time(at),
  });
  return [
    el(
      "div",
      {},
      el("h2", {}, `Replica ${name}`),
      muted("Started ", time(startedAt), isMarked && ". It answers this page."),
    ),
    show(checks.toSorted((a, b) => isTrouble(a) - isTrouble(b))),
  ];
}
