import type { Accounts } from "../../../ports/accounts.js";
import { type BrowserSignIns, SignInRefused, SPENT_LINK } from "./landing.js";
import type { Links } from "./links.js";
import type { PerUserServer } from "./per-user-server.js";

export function accountsAt(servers: () => PerUserServer[]): Accounts {
  return {
    list: (owner) =>
      Promise.all(
        servers().map(async (each) => ({ server: each.server.name, since: await each.signedInSince(owner) })),
      ),
    disconnect: async (owner, name) =>
      servers()
        .find(({ server }) => server.name === name)
        ?.disconnect(owner) ?? false,
  };
}

export function browserSignIns(servers: () => PerUserServer[], publicUrl: string): BrowserSignIns {
  const linksFor = (state: string): Links => {
    const found = servers().find(({ links }) => links.isFor(state));
    if (!found) throw new SignInRefused(SPENT_LINK);
    return found.links;
  };
  return {
    publicUrl,
    describe: async (state, browser) => linksFor(state).describe(state, browser),
    begin: async (state, browser) => linksFor(state).begin(state, browser),
    finish: async (answer, browser) => linksFor(answer.get("state") ?? "").takeCallback(answer, browser),
  };
}
