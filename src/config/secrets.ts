import { unescape as percentDecode } from "node:querystring";

/** Anything shorter is a placeholder, such as the key "none" for a local server. */
const SHORTEST_SECRET = 8;

export function findSecrets(env: NodeJS.ProcessEnv): string[] {
  const secrets = Object.entries(env).flatMap(([name, value = ""]) => {
    const isSecret = /(^|_)(TOKEN|SECRET|PASSWORD|KEY)$/i.test(name) && value.length >= SHORTEST_SECRET;
    const password = URL.canParse(value) ? new URL(value).password : "";
    return [isSecret ? value : "", password, percentDecode(password)];
  });
  return [...new Set(secrets)].filter(Boolean);
}
