import { BlockList, isIP } from "node:net";

export interface ProxyServer {
  /** The variable that names it. */
  variable: string;
  /** With any credentials, so it is never shown. */
  url: string;
}

/** Plain data, so that settings which hold it can be compared, and sent to a thread. */
export interface Proxies {
  http?: ProxyServer;
  https: ProxyServer;
  /** The entries of `NO_PROXY`, in lower case. */
  bypass: string[];
}

/** The request did not get past the proxy, so its server has had nothing. */
export class ProxyError extends Error {
  override readonly name = "ProxyError";

  constructor(proxy: ProxyServer, fault: string) {
    super(`The proxy ${new URL(proxy.url).host} (${proxy.variable}) ${fault}`);
  }

  static refusal(proxy: ProxyServer, status: number, target: string): ProxyError {
    const fix = new URL(proxy.url).username
      ? "Check the user and password in its address."
      : "Add a user and password, as in http://user:password@host:port.";
    return status === 407
      ? new ProxyError(proxy, `wants credentials that it accepts (HTTP 407). ${fix}`)
      : new ProxyError(
          proxy,
          `did not connect to ${target} (HTTP ${status}). Allow it there, or list it in NO_PROXY.`,
        );
  }
}

/** To a proxy, these would mean its own machine. */
const LOOPBACK = ["localhost", "127.0.0.0/8", "::1", "0.0.0.0"];
/** In the spellings that most programs understand. */
const LOOPBACK_FOR_PROGRAMS = ["localhost", "127.0.0.1", "::1"];

export const isSecure = ({ protocol }: URL): boolean => protocol === "https:" || protocol === "wss:";
export const portOf = (url: URL): string => url.port || (isSecure(url) ? "443" : "80");
export const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$|\.$/g, "");

/** Undefined if the address is reached directly. */
export function proxyFor(proxies: Proxies | undefined, url: URL): ProxyServer | undefined {
  if (!proxies || [...LOOPBACK, ...proxies.bypass].some((entry) => covers(entry, url))) return undefined;
  return isSecure(url) ? proxies.https : proxies.http;
}

function covers(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const [, name = entry, port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (port && port !== portOf(url)) return false;
  const host = hostOf(url);
  return isIP(host) ? isInRange(host, name) : `.${host}`.endsWith(`.${name.replace(/^\*?\.|\.$/g, "")}`);
}

function isInRange(address: string, range: string): boolean {
  const [, network = "", bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const allBits = isIP(network) === 4 ? 32 : 128;
  if (!isIP(network) || Number(bits) > allBits) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits ?? allBits), familyOf(network));
  return list.check(address, familyOf(address));
}

const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 4 ? "ipv4" : "ipv6");

/** A program's `own` variables, and the proxy's in both cases, since programs differ in which they read. */
export function withProxyVariables(
  proxies: Proxies | undefined,
  own: Record<string, string>,
): Record<string, string> {
  if (!proxies) return own;
  const { http, https, bypass } = proxies;
  const values = {
    HTTP_PROXY: http?.url,
    HTTPS_PROXY: https.url,
    // Most programs take a star only when it stands alone.
    NO_PROXY: bypass.includes("*") ? "*" : [...new Set([...bypass, ...LOOPBACK_FOR_PROGRAMS])].join(),
  };
  const passed = Object.entries(values).flatMap(([name, value]) => {
    const spellings = [name, name.toLowerCase()];
    return value && !spellings.some((each) => each in own) ? spellings.map((each) => [each, value]) : [];
  });
  return { ...Object.fromEntries(passed), ...own };
}
