import { isIP } from "node:net";
import type { z } from "zod";
import { mustBe, refuse, text } from "./fields.js";

const EXPECTED = "one host name such as docs.example.com, which also covers its subdomains";

/** A host name as `URL.hostname` gives it: lower-case ASCII. A pasted address or a leading `*.` is understood. */
export const domain: z.ZodType<string> = text.transform((typed, context) => {
  const url = URL.parse(`http://${typed.replace(/^https?:\/\//i, "").replace(/^\*?\./, "")}`);
  const host = url?.hostname.replace(/\.$/, "") ?? "";
  if (url?.username || url?.password) return refuse(context, `holds an @, but must be ${EXPECTED}.`);
  if (!url || !isHost(host)) return refuse(context, mustBe(EXPECTED, typed));

  // Dropping these in silence would open more of the site than was written.
  if (url.port || url.search || !/^\/\*?$/.test(url.pathname)) {
    return refuse(context, `names a part of ${host}, but only a whole site can be listed. Write ${host}.`);
  }
  return host;
});

function isHost(host: string): boolean {
  return /^[\w-]+(\.[\w-]+)*$/.test(host) || isIP(host.slice(1, -1)) === 6;
}
