import { join } from "node:path";
import { SetupError } from "../agent/ports/errors.js";
import type { DeclaredTool, Settings } from "../agent/ports/settings.js";
import { setupError } from "./problems.js";
import { settingsSchema } from "./settings-schema.js";
import { readTextFile, refuseMisnamed } from "./text-file.js";
import { readYaml } from "./yaml-file.js";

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
  const { content, problems, lineOf } = readYaml(yamlText);
  const result = content && settingsSchema.safeParse(content.value);
  if (result?.success && problems.length === 0) {
    const declared = [...result.data.declared].map(([name, declaration]): [string, DeclaredTool] => {
      const locate = (key: PropertyKey[]): string => {
        const path = ["tools", name, ...key];
        return `${fileName}:${lineOf(path)}: ${nameOf(path)}`;
      };
      return [name, { ...declaration, locate }];
    });
    return { ...result.data, declared: new Map(declared) };
  }

  const misread = new Set(problems.map(({ line }) => line));
  const wrong = (result?.error?.issues ?? [])
    .map(({ path, message }) => ({ line: lineOf(path), message: `${nameOf(path)} ${message}` }))
    .filter(({ line }) => !misread.has(line));
  const inFileOrder = [...problems, ...wrong].sort((a, b) => a.line - b.line);
  throw setupError(inFileOrder.map(({ line, message }) => `${fileName}:${line}: ${message}`));
}

/** The line number picks out a list's item, so its index is left out. */
function nameOf(path: PropertyKey[]): string {
  return path.filter((step) => typeof step === "string").join(".") || "the file";
}
