import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { RefusedError } from "../../src/ports/errors.js";
import { loadSkills } from "../../src/skills/index.js";
import { loadSkill } from "../../src/tools/builtin/skills.js";
import type { Run } from "../../src/tools/definitions.js";
import { folderWith, SAVED_AS } from "../config/support.js";

const SHIPPED = ["channel-catch-up", "incident-summary"];
const skill = (frontMatter: string, body = "Tag it.") => `---\n${frontMatter}\n---\n\n${body}\n`;
const RELEASE = skill("name: release\ndescription: Für Releases.");

function load(folder: string) {
  const warnings: object[] = [];
  const ignore = () => {};
  const log = {
    debug: ignore,
    info: ignore,
    error: ignore,
    warn: (fields: object) => void warnings.push(fields),
  };
  const skills = loadSkills(folder, log);
  return { ...skills, warnings, own: skills.list().filter(({ name }) => !SHIPPED.includes(name)) };
}

const loadOne = (text: string | Buffer) => load(folderWith({ "skills/release/SKILL.md": text }));

describe("finding skills", () => {
  it("ships two, which read the history and cost little in a prompt", () => {
    const skills = load(folderWith());
    expect(skills.list().map(({ name }) => name)).toEqual(SHIPPED);
    expect(skills.problems).toEqual([]);
    expect(JSON.stringify(skills.list()).length).toBeLessThan(250);
    for (const name of SHIPPED) expect(skills.body(name)).toContain("`read_history`");
    expect(skills.body("constructor")).toBeUndefined();
  });

  it("reads both folders in name order, and lets an own skill replace a shipped one", () => {
    const skills = load(
      folderWith({
        "skills/Zero Downtime/skill.md": skill("description: z"),
        "skills/mine/SKILL.md": skill("name: incident-summary\ndescription: ours", "Our way."),
        "skills/README.md": "About these.",
        ".agents/skills/audit/SKILL.md": skill("description: a"),
      }),
    );
    expect(skills.list().map(({ name }) => name)).toEqual(["audit", ...SHIPPED, "zero-downtime"]);
    expect(skills.body("incident-summary")).toBe("Our way.");
    expect(skills.body("Zero_Downtime")).toBe("Tag it.");
    expect(skills.problems).toEqual([]);
  });

  it("reports a second skill of one name, but not a link to the first", () => {
    const folder = folderWith({
      "skills/release/SKILL.md": RELEASE,
      ".agents/skills/copy/SKILL.md": RELEASE,
    });
    symlinkSync(join(folder, "skills/release"), join(folder, ".agents/skills/link"));
    expect(load(folder).problems).toEqual([
      {
        file: join(folder, ".agents/skills/copy/SKILL.md"),
        reason: expect.stringContaining("has the same name"),
      },
    ]);
  });

  it.each([
    ["bad/SKILL.md", "# Title\n\n---\ndescription: d\n---\ntext", /no front matter/],
    ["bad/SKILL.md", "---\ndescription: d\n\ntext", /no front matter/],
    ["bad/SKILL.md", skill("name: bad\ndescription:"), /no description/],
    ["bad/SKILL.md", skill("description: d", ""), /no instructions/],
    ["bad/SKILL.md", skill(`name: ${"n".repeat(65)}\ndescription: d`), /1 to 64/],
    ["bad/SKILL.md", Buffer.from(RELEASE, "latin1"), /save it as UTF-8/],
    ["bad/SKILL.md", skill("description: d", "x".repeat(300_000)), /larger than 256 KB/],
    ["bad/SKILL.md.txt", RELEASE, /no SKILL.md/],
    ["bad.md", RELEASE, /a folder of its own/],
  ])("SKILL.md: loose YAML that is unusable is named, and the rest load: %#", (path, text, reason) => {
    const skills = load(folderWith({ [`skills/${path}`]: text, "skills/release/SKILL.md": RELEASE }));
    expect(skills.problems).toEqual([
      { file: expect.stringContaining(join("skills", "bad")), reason: expect.stringMatching(reason) },
    ]);
    expect(skills.warnings).toEqual(skills.problems);
    expect(skills.own.map(({ name }) => name)).toEqual(["release"]);
  });
});

describe("front matter", () => {
  it.each([
    ["description: Release help: tags and notes", "Release help: tags and notes"],
    ['description: "Tags: all"\nargument-hint: [env] then version', "Tags: all"],
    ["description: Post in #releases when done", "Post in #releases when done"],
    ["description: Tags # a comment", "Tags"],
    ["description: [beta] tags\n# a comment", "[beta] tags"],
    ['description: "Ship it" requests', '"Ship it" requests'],
    [
      "description: Use when: tagging,\n  or: writing notes\nlicense: MIT",
      "Use when: tagging, or: writing notes",
    ],
    ["Description:Tags", "Tags"],
    ["metadata:\n  name: other\n  description: other\ndescription: 1.10\nx: a: b", "1.10"],
  ])("SKILL.md: loose YAML %j", (frontMatter, description) => {
    expect(loadOne(skill(frontMatter)).own).toEqual([{ name: "release", description }]);
  });

  it.each(SAVED_AS)("SKILL.md: byte-order mark and line ends, saved as %s", (_, save) => {
    const skills = loadOne(save(RELEASE));
    expect(skills.own).toEqual([{ name: "release", description: "Für Releases." }]);
    expect(skills.body("release")).toBe("Tag it.");
  });

  it.each([">-\n  Tags and\n  notes.", "|\n  Tags and\n\n  notes.\nhint: [a] b", ">\n\tTags and\n\tnotes."])(
    "SKILL.md: multi-line description %j",
    (block) => {
      expect(loadOne(skill(`description: ${block}`)).own[0]?.description).toBe("Tags and notes.");
    },
  );

  it("passes on nothing of allowed-tools, and keeps rules in the instructions", () => {
    const skills = loadOne(skill("description: d\nallowed-tools: refund", "One\n\n---\n\nTwo"));
    expect(skills.own).toStrictEqual([{ name: "release", description: "d" }]);
    expect(skills.body("release")).toBe("One\n\n---\n\nTwo");
  });

  it("cuts a description at the format's limit", () => {
    expect(loadOne(skill(`description: ${"d".repeat(2000)}`)).own[0]?.description).toHaveLength(1024);
  });
});

it("brings the tools that a loaded skill names into view, a server's before all", async () => {
  const fields = Array.from({ length: 12 }, (_, n) => `field_${n}`);
  const body = `Read ${fields.join(", ")}. Call \`my-crm__get-user\`, then _GitHub__create_issue_.`;
  const { run } = loadSkill([{ name: "triage", description: "", body }], async () => "");
  const { workingSet } = await run(
    { args: { name: "triage" }, resultTokens: 1000 } as unknown as Run,
    new AbortController().signal,
  );
  expect(workingSet?.tools?.toReversed()).toEqual([
    "my-crm__get-user",
    "GitHub__create_issue",
    ...fields.slice(0, 8),
  ]);
});

describe("reference files", () => {
  function withReferences() {
    const folder = folderWith({
      "private.txt": "hidden",
      "skills/release-old/SKILL.md": skill("description: hidden"),
      "skills/release/SKILL.md": RELEASE,
      "skills/release/.env": "hidden",
      "skills/release/references/style.md": "Be plain.",
      "skills/release/logo.png": Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0, 0, 0xff]),
      "skills/release/large.txt": "x".repeat(300_000),
    });
    const links = {
      "out.txt": "../../private.txt",
      up: "..",
      old: "../release-old",
      loop: ".",
      gone: "nowhere",
      "in.md": "references/style.md",
    };
    for (const [name, target] of Object.entries(links)) {
      symlinkSync(target, join(folder, "skills/release", name));
    }
    return { folder, skills: load(folder) };
  }

  it("are listed after the instructions, and can be read", async () => {
    const { skills } = withReferences();
    expect(skills.body("release")).toMatch(
      /^Tag it.\n\nFiles.*\n- in.md\n- large.txt\n- logo.png\n- references\/style.md$/,
    );
    for (const path of ["references/style.md", "./references\\style.md", "in.md"]) {
      expect(await skills.readFile("release", path)).toBe("Be plain.");
    }
  });

  it("are confined to the skill's folder, with one answer for outside and missing", async () => {
    const { folder, skills } = withReferences();
    const outside = [
      "../../private.txt",
      "..\\..\\private.txt",
      join(folder, "private.txt"),
      "out.txt",
      "old/SKILL.md",
      "up/release-old/SKILL.md",
    ];
    for (const path of [...outside, ".env", "gone", "none.md", "", "a\0b"]) {
      await expect(skills.readFile("release", path), path).rejects.toEqual(
        new RefusedError("The skill has no such file. Use a path from its list of files."),
      );
    }
  });

  it.each([
    ["release", "logo.png", /not UTF-8 text/],
    ["release", "large.txt", /larger than/],
    ["release", "references", /not a file/],
    ["none", "private.txt", /no such skill/],
  ])("are refused with the reason: %s %s", async (name, path, reason) => {
    await expect(withReferences().skills.readFile(name, path)).rejects.toMatchObject({
      name: "RefusedError",
      message: expect.stringMatching(reason),
    });
  });

  it("are listed up to a limit", () => {
    const files = Object.fromEntries(Array.from({ length: 110 }, (_, n) => [`skills/release/${n}.md`, ""]));
    const body = load(folderWith({ ...files, "skills/release/SKILL.md": RELEASE })).body("release");
    expect(body?.match(/^- /gm)).toHaveLength(100);
    expect(body).toMatch(/\(and more\)$/);
  });
});
