/** Whether an http(s) URL is on one of these domains or a subdomain. They are spelled as `URL` spells hosts. */
export function isUnderDomains(url: string, domains: readonly string[]): boolean {
  const parsed = URL.parse(url);
  if (parsed?.protocol !== "http:" && parsed?.protocol !== "https:") return false;
  const host = parsed.hostname.replace(/\.$/, "");
  return domains.some((domain) => host === domain || host.endsWith(`.${domain}`));
}
