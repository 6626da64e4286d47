import { z } from "zod";
import { ASK_USER } from "../../agent/ports/tools.js";
import { ToolError } from "../define-tool.js";
import type { Builtin } from "../registry.js";

export const askUser: Builtin = {
  name: ASK_USER,
  description:
    "Ask the requester one question and wait for the answer. Give options when there are a few likely answers.",
  schema: z.object({
    question: z.string().trim().min(1),
    options: z.array(z.string().trim().min(1)).nullish(),
  }),
  // The state machine turns this call into a card, so the runner never gets it.
  run: () => Promise.reject(new ToolError("Only a person can answer a question.")),
};
