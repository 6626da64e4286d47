import { messageOf } from "../ports/errors.js";
import type { Outcome } from "./apart.js";
import type { Plot } from "./plot.js";

// A listener that stays keeps the process alive until its parent has the answer, or has gone.
process.on("message", async (plot: Plot) => {
  const outcome: Outcome = await import("./draw.js")
    .then(({ draw }) => ({ picture: draw(plot) }))
    .catch((error) => ({ failure: messageOf(error) }));
  process.send?.(outcome);
});
