import { coverOf, isSignedForTotal } from "./checker.js";
import type { Run } from "./ledger.js";
import type { Outcome } from "./simulation.js";

/** How often each kind of event happened, by the ledger and the screen. */
export function tallyOf({ ledger, texts, stalePresses, crashes, thaws }: Outcome): Record<string, number> {
  const endings = (words: RegExp) => ledger.rests.at(-1)?.filter(({ text }) => words.test(text)).length ?? 0;
  const said = (words: RegExp) => texts.filter((text) => words.test(text)).length;
  const runs = (test: (run: Run) => unknown) => ledger.runs.filter(test).length;
  return {
    requests: ledger.requests.length,
    "signed runs": runs((run) => coverOf(ledger, run) === "signed"),
    "runs under a never rule": runs((run) => coverOf(ledger, run) === "free"),
    "runs under a grant": runs((run) => coverOf(ledger, run) === "granted"),
    "runs signed for a total": runs((run) => isSignedForTotal(ledger, run)),
    "edited runs": runs(({ args }) => !Number.isInteger(args.amount)),
    "second tries": runs((run) => ledger.runs.find(({ callId }) => callId === run.callId) !== run),
    undos: runs(({ tool, tookEffect }) => tool === "cancel_refund" && tookEffect),
    edits: endings(/Edited by <@/),
    "editors turned down": said(/approve what you edited/),
    denials: endings(/Denied by/),
    withdrawals: endings(/took it back/),
    replacements: endings(/Replaced by/),
    "pointers to another card": endings(/Only one at a time/),
    "changed previews": endings(/Not run: its preview has changed/),
    "warnings of an identical call": endings(/an identical call/),
    grants: endings(/were allowed until/),
    revocations: ledger.revocations.size,
    failures: endings(/It failed: 422/),
    "unknown outcomes": endings(/Did `\w+` run/),
    "presses on stale cards": stalePresses,
    crashes,
    "frozen replicas that woke": thaws,
  };
}
