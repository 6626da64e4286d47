import type { JsonObject } from "../../src/ports/json.js";
import { Suspended } from "../../src/ports/suspension.js";
import type { SchemaTool, SourceContext, ToolSource } from "../../src/tools/source.js";

export const SIGN_IN_URL = "https://tracker.example/authorize?state=one_use-link&scope=read";
export const PASTED = "http://localhost/callback?code=one-use-code";
/** In everything that comes out of an account. */
export const SECRET = "zebra";

type Work = (args: JsonObject, context: SourceContext) => unknown;

/** A server `tracker` at which each person has an account. Unless `needsSignIn`, everyone is signed in. */
export function ownAccounts({ needsSignIn = false } = {}) {
  const signedIn = new Set<string>();
  /** What each tool does once its caller is signed in. A test may replace any. */
  const work = {
    my_issues: (_args, { owner }) => `${SECRET} of ${owner.name}`,
    close_issue: () => ({ id: `${SECRET}-7` }),
    reopen_issue: () => `Reopened ${SECRET}`,
    file_report(_args, { answer }) {
      if (answer?.values) return `${SECRET} filed under ${answer.values.team}`;
      const fields = [{ name: "team", label: "Team", value: "", optional: false, multiline: false }];
      throw new Suspended({ kind: "form", server: "tracker", message: `Who gets ${SECRET}?`, fields });
    },
  } satisfies Record<string, Work> as Record<
    "my_issues" | "close_issue" | "reopen_issue" | "file_report",
    Work
  >;

  const tool = (name: keyof typeof work, effect: SchemaTool["effect"]): SchemaTool => ({
    name: `tracker__${name}`,
    effect,
    description: "Works on the tracker.",
    server: "tracker",
    perUser: true,
    parameters: { type: "object", properties: { id: { type: "string" }, amount: { type: "number" } } },
    validate: (args) => ({ args }),
    execute(args, context) {
      const { owner, answer } = context;
      if (answer?.text === PASTED) signedIn.add(owner.id);
      if (!needsSignIn || signedIn.has(owner.id)) return work[name](args, context);
      throw new Suspended({
        kind: "sign_in",
        server: "tracker",
        url: SIGN_IN_URL,
        linkMs: 600_000,
        takesAddress: true,
      });
    },
  });
  const tools = [
    tool("my_issues", "read"),
    tool("file_report", "read"),
    tool("close_issue", "write"),
    tool("reopen_issue", "write"),
  ];
  const toolSource: ToolSource = {
    tools: () => tools,
    status: () => [{ name: "tracker" }],
    isPending: () => false,
    tried: async () => {},
    accounts: {
      list: async ({ id }) => [{ server: "tracker", since: signedIn.has(id) ? 0 : undefined }],
      disconnect: async ({ id }) => signedIn.delete(id),
    },
  };
  return { toolSource, work, signedIn };
}
