import { isIP } from "node:net";
import { RefusedError } from "../../ports/errors.js";
import { within } from "../../util/async.js";
import { hostOf, isSecure } from "../../util/proxy/routes.js";
import { type Guard, notPublic } from "./addresses.js";

/** Where only the proxy can resolve names, a look-up may never be answered. */
const LOOKUP_MS = 3000;
const INNER_NAME =
  /^[^.]+$|\.(localhost|local|localdomain|internal|intranet|lan|home|corp|private|arpa|svc)$/;

/**
 * The address guard for a page that a proxy fetches. The proxy looks the name up for itself and may take
 * any of its addresses, so all must be public. A name that has none here is let through only over TLS,
 * where whatever it leads to must hold that name's certificate, or if the operator has listed it.
 */
export async function checkProxied(url: URL, guard: Guard, isListed: boolean): Promise<void> {
  const host = hostOf(url);
  if (!isIP(host) && INNER_NAME.test(host)) throw notPublic(host);
  const found = isIP(host)
    ? [host]
    : await within(
        LOOKUP_MS,
        guard.resolve(host).catch(() => []),
      );
  if (found?.some((address) => !guard.isAllowedAddress(address))) throw notPublic(host);
  if (found?.length || isSecure(url) || isListed) return;
  throw new RefusedError(
    `Only the proxy can look up ${host}, so it may not be public. Use its https address, or have an admin list it in web.domains.`,
  );
}
