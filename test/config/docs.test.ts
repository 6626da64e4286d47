import { existsSync } from "node:fs";
import { expect, it } from "vitest";
import { parseSettings } from "../../src/config/settings.js";
import { VARIABLES } from "../../src/config/variables.js";
import { parseCases } from "../../src/eval/files.js";
import { PAGES, read } from "../docs/markdown.js";

const ROOT = new URL("../../", import.meta.url);

const examples = PAGES.flatMap((page) =>
  [...read(page).matchAll(/^ *```yaml\r?\n(.*?)^ *```/gms)].map(([, yaml = ""], index) => ({
    page,
    index,
    yaml,
  })),
);

/** Parts of Slack's app manifest and of Alertmanager's settings are YAML too. */
const ofSettings = examples.filter(
  ({ yaml }) => !/^(display_information|features|oauth_config|settings|route|- name):/.test(yaml),
);
const ofCases = examples.filter(({ yaml }) => yaml.startsWith("- name:"));

it.each(ofCases)("YAML example $index in $page is a valid list of cases", ({ page, yaml }) => {
  expect(parseCases(yaml, page).problems).toEqual([]);
});

it.each(ofSettings)("YAML example $index in $page is a valid errand.yaml", ({ page, yaml }) => {
  expect(() => parseSettings(yaml, `the example in ${page}`)).not.toThrow();
});

it("the configuration page lists every variable", () => {
  expect(
    VARIABLES.filter((name) => !read("docs/reference/configuration.md").includes(`\`${name}\``)),
  ).toEqual([]);
});

it("the architecture page names only files and folders that exist", () => {
  const paths = [...read("docs/architecture.md").matchAll(/`([a-z]+\/[\w./-]*)`/g)].map(([, path]) => path);
  const exists = (path: string) => ["src/", ""].some((base) => existsSync(new URL(base + path, ROOT)));
  expect(paths.length).toBeGreaterThan(40);
  expect(paths.filter((path) => !exists(path))).toEqual([]);
});
