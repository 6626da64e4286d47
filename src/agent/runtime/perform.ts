import type { Address } from "../../ports/events.js";
import { DELEGATE } from "../../ports/tools.js";
import { aborted, pause } from "../../util/async.js";
import { forwardAlert } from "../alerts/forward.js";
import { callTool } from "../calls/call-tool.js";
import { reviewCall } from "../calls/review.js";
import { runCommand } from "../commands/index.js";
import { deliver, preview } from "../delivery/deliver.js";
import { runHelper } from "../helpers/helper.js";
import { giveBack } from "../intents/claims.js";
import { fire } from "../schedules/fire.js";
import { callModel } from "../turn/call-model.js";
import type { Job } from "./services.js";
import type { Work } from "./work.js";

/** A quick answer needs no sign of work, which would cost two more platform calls. */
const QUICK_MS = 800;

/** Work ends by reporting an outcome that changes the state, or because it was aborted. */
export function perform(work: Work, job: Job): Promise<void> {
  switch (work.type) {
    case "model":
      return callModel(work.turn, job);
    case "command":
      return runCommand(work.turn, job);
    case "call":
      return (work.call.tool === DELEGATE ? runHelper : callTool)(work.turn, work.call, job);
    case "review":
      return reviewCall(work.turn, work.call, job);
    case "release":
      return giveBack(work.release, job);
    case "deliver":
      return deliver(work.message, job);
    case "preview":
      return preview(work.message, job);
    case "fire":
      return fire(work.firing, work.announcement, job);
    case "forward":
      return forwardAlert(work.alert, job);
    case "show_working":
      return showWorking(work.address, job);
  }
}

async function showWorking(
  address: Address,
  { adapters, signal, current }: Pick<Job, "adapters" | "signal" | "current">,
): Promise<void> {
  // A worker that died may have left the sign on, and only showing it again clears it.
  const mayBeShowing = current().crashes > 0;
  if (mayBeShowing || (await pause(QUICK_MS, signal))) {
    await adapters.get(address.platform)?.showWorking(address, signal);
  }
  await aborted(signal);
}
