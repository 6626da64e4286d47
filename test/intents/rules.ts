export const AGENTS = ["test:ann", "test:ben"];
export const LEADS = ["test:lea", "test:lou", "test:lyn"];
const MANAGERS = ["test:max", "test:mia", "test:lyn"];
export const EVERYONE = [...new Set([...AGENTS, ...LEADS, ...MANAGERS])];
export const ADMIN = MANAGERS[0];

export const GRANT_MS = 3_600_000;
export const WINDOW_MS = 3 * 3_600_000;

export type ToolName = "refund" | "credit" | "cancel_refund";

/** With no approvers, it is the requester's decision. Otherwise neither they nor an editor may sign. */
export interface Need {
  approvers: string[];
  quorum: number;
}

export interface Rule extends Need {
  over: number;
  grants?: boolean;
}

/** The strictest first. An amount that is over none of them needs no approval. */
export const RULES: Record<ToolName, { total?: Rule & { by: "order" | "requester" }; amounts: Rule[] }> = {
  refund: {
    total: { over: 150, by: "order", approvers: MANAGERS, quorum: 2 },
    amounts: [
      { over: 50, approvers: LEADS, quorum: 2, grants: true },
      { over: 15, approvers: LEADS, quorum: 1, grants: true },
    ],
  },
  credit: {
    total: { over: 100, by: "requester", approvers: LEADS, quorum: 1 },
    amounts: [{ over: 35, approvers: [], quorum: 1, grants: true }],
  },
  cancel_refund: { amounts: [{ over: 30, approvers: LEADS, quorum: 1 }] },
};

export const ruleFor = (tool: ToolName, amount: number) =>
  RULES[tool].amounts.find(({ over }) => amount > over);

const policyOf = ({ approvers, quorum, grants }: Rule) => ({
  ...(approvers.length > 0 && { approvers, quorum, allowSelf: false }),
  ...(grants && { grant: `${GRANT_MS / 1000}s` }),
});

function approvalOf(tool: ToolName) {
  const { total, amounts } = RULES[tool];
  const whenTotal = total && { of: "amount", by: [total.by], within: `${WINDOW_MS / 1000}s`, gt: total.over };
  return [
    ...(total ? [{ whenTotal, ...policyOf(total), channel: "test:approvers" }] : []),
    ...amounts.map((rule) => ({ when: { amount: { gt: rule.over } }, ...policyOf(rule) })),
    "never",
  ];
}

export const SETTINGS = JSON.stringify({
  admins: [ADMIN],
  budgets: { tokensPerDay: { total: 10 ** 10 } },
  tools: {
    refund: {
      title: "Refund {amount} EUR of order {order}",
      subject: ["order"],
      undo: { tool: "cancel_refund", args: { ticket: "{result.id}", amount: "{amount}" } },
      approval: approvalOf("refund"),
    },
    credit: { approval: approvalOf("credit") },
    cancel_refund: { approval: approvalOf("cancel_refund") },
  },
});
