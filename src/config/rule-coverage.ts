import { asNumber, holds } from "../agent/approvals/policy.js";
import type { Json } from "../ports/json.js";
import type { ApprovalRule, Bound, Condition, Total } from "../ports/settings.js";

/** Whether some arguments meet all of the conditions. */
export function canMatch(when: Condition[]): boolean {
  return when.every((condition) => valuesMeeting(when, condition).length > 0);
}

/** Whether its total, if it has one, can meet its tests. A sum is never below this call's own amount. */
export function canReachTotal({ when, whenTotal }: ApprovalRule): boolean {
  if (!whenTotal) return true;
  const { of, bounds } = whenTotal;
  const ceilings = of ? bounds.filter((bound) => !isFloor(bound)) : [];
  return canMatch(rangeOf(whenTotal)) && canMatch([...when, ...onPath(of, ceilings)]);
}

/** Whether `earlier` matches every call that `later` does, whatever came before that call. */
export function shadows(earlier: ApprovalRule, later: ApprovalRule): boolean {
  if (!covers(earlier.when, later.when)) return false;
  const { whenTotal: first } = earlier;
  if (!first || covers(rangeOf(first), rangeOf({ ...first, bounds: [] }))) return true;

  const hasOnlyFloors = first.bounds.every(isFloor);
  if (hasOnlyFloors && first.of && covers(onPath(first.of, first.bounds), later.when)) return true;

  const { whenTotal: second } = later;
  if (!second || !includes(first, second)) return false;
  const isSameTotal = includes(second, first) && covers(later.when, earlier.when);
  return (hasOnlyFloors || isSameTotal) && covers(rangeOf(first), rangeOf(second));
}

const isFloor = ({ test }: Bound): boolean => test === "gt" || test === "gte";

const onPath = (path: string[] = [], bounds: Bound[]): Condition[] =>
  bounds.map((bound) => ({ path, ...bound }));

/** Whether `wide` adds up all that `narrow` does. */
function includes(wide: Total, narrow: Total): boolean {
  return (
    wide.of?.join(".") === narrow.of?.join(".") &&
    wide.withinMs >= narrow.withinMs &&
    (!wide.byRequester || narrow.byRequester) &&
    wide.by.every((path) => narrow.by.some((other) => other.join(".") === path.join(".")))
  );
}

/** The values that a total can have and that meet its tests. A count is whole, and starts at 1. */
function rangeOf({ of, bounds }: Total): Condition[] {
  const whole = ({ test, value }: Bound): Bound => {
    if (test === "gt") return { test: "gte", value: Math.floor(value) + 1 };
    if (test === "lt") return { test: "lte", value: Math.ceil(value) - 1 };
    return { test, value: test === "gte" ? Math.ceil(value) : Math.floor(value) };
  };
  return onPath([], [{ test: "gte", value: of ? 0 : 1 }, ...(of ? bounds : bounds.map(whole))]);
}

/** Whether all arguments that meet `later` also meet `earlier`. */
function covers(earlier: Condition[], later: Condition[]): boolean {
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
