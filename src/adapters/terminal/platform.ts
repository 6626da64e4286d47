import { OPERATOR_ID } from "../../ports/events.js";
import type { Platform } from "../../ports/platform.js";

const isOperator = (id: string): boolean => id === OPERATOR_ID;

export const terminal: Platform = {
  name: "terminal",
  ids: { user: { test: isOperator, example: OPERATOR_ID } },
  reserves: isOperator,
};
