import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";

export const SECRET = "5f1c0e7a9b3d4f6a8c2e1b7d";
export const bearer = { authorization: `Bearer ${SECRET}` };

export const fromGitHub = (body: string, event = "workflow_run", id = "1") => ({
  "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`,
  "x-github-event": event,
  "x-github-delivery": id,
});

/** The first YAML block under a heading of the manual's page. */
export function documented(heading: string): string {
  const page = readFileSync(new URL("../../../docs/reference/alerts.md", import.meta.url), "utf8");
  return page.split(`# ${heading}\n`)[1].split(/```(?:yaml)?\n/)[1];
}

const links = (base: string, count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`link${n}_url`, `${base}/link${n}{/id}`]));

/** As in GitHub's, the commit comes late, among many links and copies of the repository. */
export function workflowRun(conclusion: string | null, branch = "main"): string {
  const flags = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`has_feature_${n}`, true]));
  const user = { login: "ada", id: 7, ...links("https://api.github.com/users/ada", 12) };
  const api = links("https://api.github.com/repos/acme/shop", 45);
  const repository = { name: "shop", full_name: "acme/shop", owner: user, ...api, ...flags };
  return JSON.stringify({
    action: conclusion ? "completed" : "requested",
    workflow_run: {
      id: "RUN_ID",
      name: "CI",
      head_branch: branch,
      conclusion,
      html_url: "https://github.com/acme/shop/actions/runs/1",
      ...api,
      actor: user,
      repository,
      head_repository: repository,
      head_commit: { message: "Stack discount codes", author: { name: "Ada" } },
    },
    repository,
    sender: user,
  }).replace('"RUN_ID"', "7312345678901234567");
}
