import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../scripts/prepare.js";
import { anchorsOf, linksOf, PAGES } from "./markdown.js";

const targetsOf = (page: string) =>
  linksOf(page)
    .filter((link) => !/^[a-z]+:/.test(link))
    .map((link) => {
      const [file, anchor] = link.split("#");
      return { page, link, anchor, path: file ? posix.join(posix.dirname(page), file) : page };
    });

test("every relative link leads to a file, and to a heading there", () => {
  const anchors = new Map(PAGES.map((page) => [page, anchorsOf(page)]));
  const targets = PAGES.flatMap(targetsOf);
  const broken = targets.filter(({ path, anchor }) =>
    anchor ? !anchors.get(path)?.includes(anchor) : !existsSync(join(ROOT, path)),
  );
  expect(targets.length).toBeGreaterThan(PAGES.length);
  expect(broken.map(({ page, link }) => `${page}: ${link}`)).toEqual([]);
});

test("the manual's contents list every page", () => {
  const listed = ["docs/README.md", ...targetsOf("docs/README.md").map(({ path }) => path)];
  expect(PAGES.filter((page) => page.startsWith("docs/") && !listed.includes(page))).toEqual([]);
});
