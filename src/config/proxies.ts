import { unescape as percentDecode } from "node:querystring";
import type { Variables } from "../ports/variables.js";
import type { Proxies, ProxyServer } from "../util/proxy/index.js";

/** Each is also read in lower case, which wins, as it does for curl. */
export const PROXY_VARIABLES = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

export const isProxyVariable = (name: string): boolean => /^(https?|no)_proxy$/i.test(name);

type Source = Pick<Variables, "get" | "refuse">;

/** Undefined if no proxy is set. Faults are left in `variables`. */
export function readProxies(variables: Source): Proxies | undefined {
  const http = readProxy(variables, "HTTP_PROXY");
  const https = readProxy(variables, "HTTPS_PROXY") ?? http;
  const bypass = variables
    .get(spellingOf(variables, "NO_PROXY"))
    ?.toLowerCase()
    .match(/[^\s,;]+/g);
  return https && { http, https, bypass: bypass ?? [] };
}

/** From an environment that has been loaded, and whose faults have been reported. */
export const proxiesIn = (env: NodeJS.ProcessEnv): Proxies | undefined =>
  readProxies({ get: (name) => env[name], refuse() {} });

/** The password, and the pair whose Base64 is sent. A user with no password is a token. */
export function proxySecrets(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env)
    .filter(([name]) => isProxyVariable(name))
    .flatMap(([, value = ""]) => {
      const [, user = "", password = ""] = /^(?:\w+:\/\/)?([^:]*)(?::(.*))?@/.exec(value) ?? [];
      return user || password ? [password || user, `${user}:${password}`] : [];
    })
    .flatMap((secret) => [secret, percentDecode(secret)]);
}

const spellingOf = (variables: Source, name: string): string =>
  variables.get(name.toLowerCase()) ? name.toLowerCase() : name;

function readProxy(variables: Source, name: string): ProxyServer | undefined {
  const variable = spellingOf(variables, name);
  const value = variables.get(variable);
  if (!value) return undefined;
  const address = value.includes("://") ? value : `http://${value}`;
  // Anything past the host is a script's path, or the end of a password cut at an unescaped character.
  if (/^https?:\/\/[^\s/?#\\]+\/?$/i.test(address) && URL.canParse(address))
    return { variable, url: address };
  variables.refuse(variable, faultOf(address));
  return undefined;
}

function faultOf(address: string): string {
  const example = "such as http://proxy.example.com:3128";
  if (/^socks/i.test(address))
    return `names a SOCKS proxy, which Errand cannot use. Name an HTTP proxy, ${example}.`;
  const escaping = address.includes("@")
    ? " In a user or password, write / as %2F, # as %23, ? as %3F and \\ as %5C."
    : "";
  return `must be a proxy's http:// or https:// address with no path, ${example}.${escaping}`;
}
