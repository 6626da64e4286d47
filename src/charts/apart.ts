import { fork } from "node:child_process";
import PQueue from "p-queue";
import type { Picture } from "./draw.js";
import type { Plot } from "./plot.js";

export type Outcome = { picture: Picture } | { failure: string };

const processes = new PQueue({ concurrency: 2 });

/** Draws in a process, not a thread: the canvas is native code, whose crash would end the bot, and whose memory stays taken. */
export function drawApart(plot: Plot, signal: AbortSignal): Promise<Picture> {
  return processes.add(() => drawInProcess(plot, signal), { signal });
}

function drawInProcess(plot: Plot, signal: AbortSignal): Promise<Picture> {
  const child = fork(new URL("./job.js", import.meta.url), {
    // Without the machine's fonts, a chart looks the same everywhere.
    env: { DISABLE_SYSTEM_FONTS_LOAD: "1" },
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    signal,
  });
  return new Promise<Picture>((resolve, reject) => {
    const fail = (reason: string): void => reject(new Error(`The chart could not be drawn: ${reason}`));
    child.on("message", (outcome: Outcome) =>
      "picture" in outcome ? resolve(outcome.picture) : fail(outcome.failure),
    );
    child.on("error", reject);
    child.on("exit", (code, killedBy) => fail(`its process ended with ${killedBy ?? code}.`));
    child.send(plot);
  }).finally(() => child.kill());
}
