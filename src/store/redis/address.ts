import { isIP } from "node:net";
import type { RedisOptions } from "ioredis";
import { SetupError } from "../../ports/errors.js";

export interface Address {
  host: string;
  port: number;
  /** Host and port, safe to show. */
  label: string;
  options: Pick<RedisOptions, "username" | "password" | "db" | "family" | "tls">;
}

export function parseAddress(text: string): Address {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const db = url && /^\/?(\d*)$/.exec(url.pathname)?.[1];
  // A password that holds `/`, `?` or `#` spills into the parts that errors show, so be strict.
  const wellFormed =
    url?.hostname && /^rediss?:$/.test(url.protocol) && /^(\?family=[046])?$/.test(url.search) && !url.hash;
  if (!wellFormed || db === undefined) throw malformed();

  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || 6379);
  return {
    host,
    port,
    label: `${url.hostname}:${port}`,
    options: {
      username: unescaped(url.username),
      password: unescaped(url.password),
      db: Number(db),
      family: Number(url.searchParams.get("family")),
      ...(url.protocol === "rediss:" && { tls: isIP(host) ? {} : { servername: host } }),
    },
  };
}

function unescaped(part: string): string | undefined {
  try {
    return decodeURIComponent(part) || undefined;
  } catch {
    throw malformed();
  }
}

function malformed(): SetupError {
  return new SetupError(
    "REDIS_URL is not a Redis URL. Write it as redis://[user:password@]host[:port][/database], or with " +
      "rediss:// for TLS. In a password, percent-encode / ? # and %, such as %23 for #.",
  );
}
