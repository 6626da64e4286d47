import { z } from "zod";
import { RefusedError } from "../../ports/errors.js";
import { WITHDRAW } from "../../ports/tools.js";
import { builtin } from "../definitions.js";

export const withdraw = builtin({
  name: WITHDRAW,
  tier: "bookkeeping",
  notForHelpers: true,
  description:
    "Take back a call of the requester's that waits for approval. Do so first whenever they correct or cancel it.",
  schema: z.object({ id: z.string().optional().describe("The pending call's id, if several wait") }),
  isOffered: ({ hasCards }) => hasCards === true,
  // The state machine carries this out, so the runner never gets it.
  run: () => Promise.reject(new RefusedError("Only the conversation can withdraw its cards.")),
});
