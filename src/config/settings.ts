import { join } from "node:path";
import { SetupError } from "../ports/errors.js";
import type { DeclaredTool, Settings } from "../ports/settings.js";
import { PLATFORMS } from "./platforms.js";
import { setupError } from "./problems.js";
import { settingsSchema } from "./settings-schema.js";
import { readTextFile, refuseMisnamed } from "./text-file.js";
import { checkYaml, nameOf, type Reading } from "./yaml-file.js";

const READING: Reading = {
  typed: /^tools\.[^.]+\.(approval\.(.+\.)?when|http\.body|(preview|undo)\.args)\b/,
  prose: /(^|\.)(instructions|match|key|resolved|text|prompts|description|command|pattern)$/,
};

/** Reads the folder's `errand.yaml` or `errand.yml`. With neither, every setting has its default. */
export function loadSettings(folder: string): Settings {
  const paths = ["errand.yaml", "errand.yml"].map((name) => join(folder, name));
  const [file, other] = paths
    .map((path) => ({ path, text: readTextFile(path) }))
    .filter(({ text }) => text !== undefined);
  if (other) throw new SetupError(`${folder} has both errand.yaml and errand.yml. Merge them into one.`);
  if (!file) for (const path of paths) refuseMisnamed(path);
  return parseSettings(file?.text ?? "", file?.path);
}

/** Throws one `SetupError` that lists every wrong setting. */
export function parseSettings(yamlText: string, fileName = "errand.yaml"): Settings {
  const { value: settings, problems, lineOf } = checkYaml(yamlText, fileName, settingsSchema, READING);
  if (!settings) throw setupError(problems);
  const declared = [...settings.declared].map(([name, declaration]): [string, DeclaredTool] => {
    const locate = (key: PropertyKey[]): string => {
      const path = ["tools", name, ...key];
      return `${fileName}:${lineOf(path)}: ${nameOf(path)}`;
    };
    return [name, { ...declaration, locate }];
  });
  return {
    ...settings,
    declared: new Map(declared),
    platforms: new Map(PLATFORMS.map((each) => [each.name, each])),
  };
}
