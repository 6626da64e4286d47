import { isIP } from "node:net";
import type { RedisOptions } from "ioredis";
import { SetupError } from "../../ports/errors.js";

export interface Address {
  /** With Sentinel, the first Sentinel's. */
  host: string;
  port: number;
  /** Safe to show. */
  label: string;
  options: RedisOptions;
}

// By hand, since `URL` refuses a list of hosts. A password that holds `/`, `?` or `#` spills into the
// parts that errors show, so be strict.
const FORM =
  /^redis(?<tls>s)?(?<sentinel>\+sentinel)?:\/\/(?:(?<user>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?(?<hosts>[^@/?#]+)(?<path>\/[^?#]*)?(?:\?(?<query>[^#]*))?$/;

const SERVER = {
  port: 6379,
  path: /^\/?(?<db>\d*)$/,
  setting: /^(family)=([046])$/,
  form: "redis://[user:password@]host[:port][/database], or with rediss:// for TLS",
};
const SENTINEL = {
  port: 26379,
  path: /^\/(?<name>[\w.-]+)(?:\/(?<db>\d*))?$/,
  setting: /^(family(?==[046]$)|sentinel_username|sentinel_password)=(.+)$/,
  form:
    "redis+sentinel://[user:password@]host[:port],host[:port]/name[/database][?sentinel_password=password], " +
    "where name is the primary's in sentinel.conf, or with rediss+sentinel:// for TLS",
};

export function parseAddress(text: string): Address {
  const kind = /^[^:]*sentinel/.test(text) ? SENTINEL : SERVER;
  try {
    return parse(text, kind);
  } catch {
    throw new SetupError(
      `REDIS_URL is not a Redis URL. Write it as ${kind.form}. In a password, percent-encode / ? # & and %, ` +
        "such as %23 for #.",
    );
  }
}

function parse(text: string, kind: typeof SERVER): Address {
  const { tls, sentinel, user, password, hosts = "", path = "", query } = required(FORM.exec(text)?.groups);
  const { name, db } = required(kind.path.exec(path)?.groups);
  const settings = new Map(
    (query ? query.split("&") : []).map((pair) => {
      const [, key, value] = required(kind.setting.exec(pair));
      return [key, unescaped(value)];
    }),
  );
  const urls = hosts.split(",").map((host) => new URL(`redis://${host}`));
  const nodes = urls.map((url) => ({
    host: required(url.hostname.replace(/^\[|\]$/g, "")),
    port: Number(url.port || kind.port),
  }));
  const { host, port } = required(sentinel || nodes.length === 1 ? nodes[0] : undefined);
  const label = urls.map((url) => `${url.hostname}:${url.port || kind.port}`).join(",");
  return {
    host,
    port,
    label: sentinel ? `${label}/${name}` : label,
    options: {
      username: unescaped(user),
      password: unescaped(password),
      db: Number(db ?? 0),
      family: Number(settings.get("family") ?? 0),
      ...(tls && { tls: sentinel || isIP(host) ? {} : { servername: host } }),
      ...(sentinel && {
        sentinels: nodes,
        name,
        sentinelUsername: settings.get("sentinel_username"),
        sentinelPassword: settings.get("sentinel_password"),
        ...(tls && { sentinelTLS: {}, enableTLSForSentinelMode: true }),
      }),
    },
  };
}

function required<Part>(part: Part | null | undefined): Part {
  if (!part) throw new SyntaxError("Malformed.");
  return part;
}

function unescaped(part = ""): string | undefined {
  return decodeURIComponent(part) || undefined;
}
