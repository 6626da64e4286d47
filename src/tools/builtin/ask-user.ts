import { z } from "zod";
import { RefusedError } from "../../ports/errors.js";
import { ASK_USER } from "../../ports/tools.js";
import { builtin } from "../definitions.js";

export const askUser = builtin({
  name: ASK_USER,
  tier: "bookkeeping",
  notForHelpers: true,
  description: "Ask the requester a question, with options if a few are likely.",
  schema: z.object({
    question: z.string().trim().min(1),
    options: z.array(z.string().trim().min(1)).optional(),
  }),
  isOffered: ({ requester }) => !requester.app,
  // The state machine turns this call into a card, so the runner never gets it.
  run: () => Promise.reject(new RefusedError("Only a person can answer a question.")),
});
