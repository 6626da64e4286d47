import type { ApprovalRule, Total } from "../../ports/settings.js";
import { period } from "../../util/wording.js";

const TESTS = {
  gt: "is over",
  gte: "is at least",
  lt: "is under",
  lte: "is at most",
  in: "is",
  notIn: "is not",
};

/** When a rule applies, in plain text. Empty if it always does. Cards, the audit log and `doctor` share it. */
export function describeConditions({ when, whenTotal }: ApprovalRule, total?: number): string {
  const conditions = when.map(({ path, test, value }) => {
    const values = [value].flat().map((each) => (each === null ? "empty" : JSON.stringify(each)));
    return `${path.join(".")} ${TESTS[test]} ${values.join(" or ")}`;
  });
  return [...conditions, ...(whenTotal ? [describeTotal(whenTotal, total)] : [])].join(" and ");
}

function describeTotal({ of, by, byRequester, withinMs, bounds }: Total, total: number | undefined): string {
  const what = of ? `the sum of ${of.join(".")}` : "the number of calls";
  const groups = [...by.map((path) => path.join(".")), ...(byRequester ? ["requester"] : [])];
  const whose = groups.length > 0 ? ` for the same ${groups.join(" and ")}` : "";
  const tests = bounds.map(({ test, value }) => `${TESTS[test]} ${value}`).join(" and ");
  return `${what}${whose} within ${period(withinMs)} ${tests}${total === undefined ? "" : ` (${total} with this one, when it was asked)`}`;
}
