import { z } from "zod";
import { RefusedError } from "../../ports/errors.js";
import { DEFAULT_POLICY, type Settings } from "../../ports/settings.js";
import type { Proxies } from "../../util/proxy/index.js";
import { builtin, type Definition } from "../definitions.js";
import { isUnderDomains } from "../web/domains.js";
import { inParts, partNumber } from "./parts.js";

/**
 * A read, but one that can carry what the model knows out in its address. So it needs approval,
 * unless the operator has listed the domain or a person wrote that very address.
 */
export function fetchPageTool({ web }: Settings, proxies?: Proxies): Definition {
  return builtin({
    name: "fetch_page",
    summary: "Read a public web page.",
    description: "Read a public web page as text.",
    schema: z.object({ url: z.string().max(2000), part: partNumber }),
    trusted: false,
    sends: true,
    sourceOf: ({ url }) => `a page on ${URL.parse(String(url))?.host}`,
    approval: [{ when: [], policy: DEFAULT_POLICY }],
    isWaived: ({ url }, workingSet) =>
      workingSet.urls.includes(String(url)) || isUnderDomains(String(url), web.domains),
    complete(args) {
      if (!/^https?:\/\//i.test(args.url) || !URL.canParse(args.url)) {
        throw new RefusedError("url must be an http or https address.");
      }
      // The card shows the address as it will be fetched, look-alike letters spelled out.
      return { ...args, url: new URL(args.url).href };
    },
    async run({ url, part }, { workingSet, resultTokens }, signal) {
      const { fetchPage } = await import("../web/fetch-page.js");
      // An open redirect on a listed domain must not carry the model's own address past the approval.
      const isListed = (address: string): boolean => isUnderDomains(address, web.domains);
      const page = await fetchPage(url, {
        signal,
        proxies,
        isListed,
        mayFollow: isListed(url) && !workingSet.urls.includes(url) ? isListed : undefined,
      });
      return {
        value: inParts(
          [page.title, page.url, "", page.text].filter((line) => line !== undefined).join("\n"),
          part,
          resultTokens,
        ),
      };
    },
  });
}
