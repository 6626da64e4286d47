import { domainToASCII } from "node:url";

/** Whether an http(s) URL is on one of these domains or a subdomain. `*.example.com` means the same. */
export function isUnderDomains(url: string, domains: readonly string[]): boolean {
  const parsed = URL.parse(url);
  if (parsed?.protocol !== "http:" && parsed?.protocol !== "https:") return false;
  const host = parsed.hostname.replace(/\.$/, "");
  return domains
    .map((domain) => domainToASCII(domain.trim().replace(/^\*?\.|\.$/g, "")))
    .some((domain) => domain !== "" && (host === domain || host.endsWith(`.${domain}`)));
}
