import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { RefusedError } from "../../ports/errors.js";

export interface Guard {
  resolve(hostname: string): Promise<string[]>;
  isAllowedAddress(address: string): boolean;
}

/** The only part of IPv6 that is given out for the public internet. */
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");
/** In a public range, but it leads to the host of an Azure machine. */
const AZURE_HOST = "168.63.129.16";

/** IPv4 mapped into IPv6 is judged as IPv4. Ranges that tunnel or translate to IPv4 are not public. */
export function isPublicAddress(address: string): boolean {
  if (!isIP(address) || !ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  if (parsed.range() !== "unicast") return false;
  return parsed instanceof ipaddr.IPv6 ? parsed.match(GLOBAL_IPV6) : parsed.toString() !== AZURE_HOST;
}

export function notPublic(host: string): RefusedError {
  return new RefusedError(`${host} is not on the public internet, so it is not fetched.`);
}
