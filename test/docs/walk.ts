import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { writeFiles } from "../config/support.js";
import { stage } from "../support/scene.js";
import { Conversation, type Scene } from "./conversation.js";
import type { Block } from "./markdown.js";
import { runSession } from "./terminal.js";

interface Walk {
  /** What the folder holds before the page begins. */
  files?: Record<string, string>;
  env?: Record<string, string>;
  /** The model's replies. Without them, no model is set. */
  script?: Parameters<Scene["script"]>;
  deeds?: ConstructorParameters<typeof Conversation>[1];
}

const isMap = (value: unknown): value is Record<string, unknown> => value?.constructor === Object;

function merge(base: unknown, added: unknown): unknown {
  if (!isMap(base) || !isMap(added)) return added;
  const merged = Object.entries(added).map(([key, value]) => [key, merge(base[key], value)]);
  return { ...base, ...Object.fromEntries(merged) };
}

/**
 * Does what a page says, from top to bottom: saves its files, adds its settings to errand.yaml, runs its
 * `console` blocks and plays its `text` blocks.
 */
export async function walk(blocks: Block[], { files = {}, env = {}, script, deeds }: Walk = {}) {
  const scene = await stage({ env, model: script ? "chat" : false });
  const conversation = new Conversation(scene, deeds);
  const { "errand.yaml": yaml = "{}", ...others } = files;
  let settings = parse(yaml);
  let isStale = true;
  scene.script(...(script ?? []));
  writeFiles(scene.folder, others);

  for (const { path, language, text } of blocks) {
    if (path) {
      if (path === "errand.yaml") settings = merge(settings, parse(text));
      else writeFiles(scene.folder, { [path]: text });
      // Errand reads data such as orders.json only through a tool.
      isStale ||= /^(errand\.yaml|mcp\.json|tools\/|knowledge\/)/.test(path);
    } else if (language === "text" || language === "console") {
      // A restart stands in for the two seconds that a saved file takes to apply.
      if (isStale) await scene.restart({ yaml: withIds(stringify(settings), scene) });
      isStale = false;
      if (language === "text") await conversation.play(text);
      else if (text.startsWith("$ curl")) await post(text, scene, env);
      else await runSession(text, scene.folder, env);
    }
  }
  return scene;
}

const withIds = (yaml: string, { leads, ops, carol }: Scene) =>
  yaml.replaceAll("S012AB3CD", leads).replaceAll("C012AB3CD", ops).replaceAll("U012AB3CD", carol);

/** Sends what a page's `curl` would, to the port that this bot has. */
async function post(session: string, { logs, folder }: Scene, env: Record<string, string>) {
  const [, route, variable, file, shown] =
    /^\$ curl localhost:3000\/(\S+) \\\s+-H "Authorization: Bearer \$(\w+)" -d @(\S+)\n(.*)\n$/.exec(
      session,
    ) ?? expect.fail(`Cannot send: ${session}`);
  const response = await fetch(`${logs.findLast(({ msg }) => msg === "listening")?.url}${route}`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${env[variable]}`,
      "content-type": "application/x-www-form-urlencoded",
    },
    body: readFileSync(join(folder, file)),
  });
  expect(await response.text()).toBe(shown);
}
