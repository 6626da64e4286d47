import { asNumber, holds } from "../agent/approvals/policy.js";
import type { Json } from "../ports/json.js";
import type { Condition } from "../ports/settings.js";

/** Whether some arguments meet all of the conditions. */
export function canMatch(when: Condition[]): boolean {
  return when.every((condition) => valuesMeeting(when, condition).length > 0);
}

/** Whether all arguments that meet `later` also meet `earlier`. */
export function covers(earlier: Condition[], later: Condition[]): boolean {
  return earlier.every((condition) =>
    valuesMeeting(later, condition).every((value) => holds(condition, value)),
  );
}

/** Sample values of the argument that `probe` tests, less those that `when` rules out. */
function valuesMeeting(when: Condition[], probe: Condition): Json[] {
  const conditions = when.filter(({ path }) => path.join(".") === probe.path.join("."));
  return samples([...conditions, probe]).filter((value) => conditions.every((each) => holds(each, value)));
}

/** One value of each kind that the conditions can tell apart: those named, those between, and none of them. */
function samples(conditions: Condition[]): Json[] {
  const named = conditions.flatMap(({ value }) => value);
  const edges = [-Number.MAX_VALUE, ...named.map(asNumber).filter(Number.isFinite), Number.MAX_VALUE];
  edges.sort((a, b) => a - b);
  const between = edges.slice(1).map((edge, index) => edge / 2 + (edges[index] ?? edge) / 2);
  return [...named, ...between, {}];
}
