import { unescape as percentDecode } from "node:querystring";
import { splitKeys } from "./accounts.js";
import { proxySecrets } from "./proxies.js";

/** Anything shorter is a placeholder, such as the key "none" for a local server. */
const SHORTEST_SECRET = 8;

/** Not `URL`, which takes no list of hosts, such as Sentinel's. */
const PASSWORD_IN_URL = /^[a-z][\w+.-]*:\/\/[^:/?#]*:([^/?#]*)@|[?&]\w*password=([^&#]+)/gi;

export function findSecrets(env: NodeJS.ProcessEnv): string[] {
  const secrets = Object.entries(env).flatMap(([name, value = ""]) => {
    const isSecret = /(^|_)(TOKEN|SECRET|PASSWORD|KEY)$/i.test(name) && value.length >= SHORTEST_SECRET;
    const passwords = [...value.matchAll(PASSWORD_IN_URL)].map(
      ([, own, parameter]) => own ?? parameter ?? "",
    );
    return [isSecret ? value : "", ...passwords, ...passwords.map((password) => percentDecode(password))];
  });
  const keys = splitKeys(env.ERRAND_SECRET_KEY).filter(({ length }) => length >= SHORTEST_SECRET);
  return [...new Set([...secrets, ...keys, ...proxySecrets(env)])].filter(Boolean);
}
