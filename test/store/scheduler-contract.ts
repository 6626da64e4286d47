import { beforeEach, expect, it } from "vitest";
import type { Backend } from "../../src/ports/store.js";
import { heldWorker, ID, PATIENT, range, type recordingLog, spreadId } from "./fixtures.js";

type Opened = Backend & { log: ReturnType<typeof recordingLog> };

const OTHER = "0b22-a:b{c}";

/** `open` gives an idle backend that is closed when the test ends. */
export function schedulerContract(open: () => Promise<Opened>) {
  let backend: Opened;
  let worker: ReturnType<typeof heldWorker>;
  beforeEach(async () => {
    backend = await open();
    worker = heldWorker();
  });

  async function wakeAndWait(id: string) {
    await backend.scheduler.wake(id);
    await expect.poll(() => worker.stepped().at(-1)).toBe(id);
  }

  it("steps once what was woken before it started", async () => {
    await backend.scheduler.wake(ID);
    await backend.scheduler.wake(ID);
    await backend.scheduler.start(worker);
    await wakeAndWait(OTHER);
    expect(worker.stepped()).toEqual([ID, OTHER]);
  });

  it("nudges a running step, and follows it with exactly one more", async () => {
    await backend.scheduler.start(worker);
    await wakeAndWait(ID);
    for (const _ of range(3)) await backend.scheduler.wake(ID);
    await expect.poll(() => worker.nudges.filter((id) => id === ID).length).toBeGreaterThanOrEqual(3);
    await wakeAndWait(OTHER);
    expect(worker.stepped()).toEqual([ID, OTHER]);

    worker.steps[0].finish();
    await expect.poll(worker.stepped).toEqual([ID, OTHER, ID]);
    worker.steps[2].finish();
    await wakeAndWait("0c33-last");
    expect(worker.stepped()).toEqual([ID, OTHER, ID, "0c33-last"]);
    expect(worker.steps.some((step) => step.lost.aborted)).toBe(false);
  });

  it("holds 2,000 steps at once, and queues the next", PATIENT, async () => {
    await backend.scheduler.start(worker);
    for (const batch of range(20)) {
      await Promise.all(range(100).map((n) => backend.scheduler.wake(spreadId(100 * batch + n))));
    }
    await backend.scheduler.wake(ID);
    await expect.poll(() => worker.steps.length, PATIENT).toBe(2000);
    expect(worker.stepped()).not.toContain(ID);
    worker.steps[0].finish();
    await expect.poll(worker.stepped).toContain(ID);
  });

  it("logs a step that fails, and steps again only when woken", async () => {
    const step = async (id: string, lost: AbortSignal) => {
      void worker.step(id, lost);
      throw new Error("broken step");
    };
    await backend.scheduler.start({ ...worker, step });
    for (const id of [ID, OTHER, ID]) await wakeAndWait(id);
    expect(worker.stepped()).toEqual([ID, OTHER, ID]);
    await expect
      .poll(() => backend.log.lines.error)
      .toEqual(Array(3).fill(expect.stringContaining("broken step")));
  });

  it("survives a nudge that throws", async () => {
    const nudge = () => {
      throw new Error("broken nudge");
    };
    await backend.scheduler.start({ ...worker, nudge });
    await wakeAndWait(ID);
    await backend.scheduler.wake(ID);
    await expect.poll(() => backend.log.lines.error).toContainEqual(expect.stringContaining("broken nudge"));
    worker.steps[0].finish();
    await expect.poll(worker.stepped).toEqual([ID, ID]);
  });

  it("on stop, waits for running steps, still nudges them, and begins no more", async () => {
    await backend.scheduler.start(worker);
    await wakeAndWait(ID);
    worker.nudges.length = 0;
    let stopped = false;
    const stopping = backend.scheduler.stop().then(() => {
      stopped = true;
    });
    await backend.scheduler.wake(OTHER);
    await backend.scheduler.wake(ID);
    await expect.poll(() => worker.nudges).toContain(ID);
    expect(stopped).toBe(false);
    expect(worker.steps[0].lost.aborted).toBe(false);

    worker.steps[0].finish();
    await stopping;
    await backend.close();
    expect(worker.stepped()).toEqual([ID]);
  });

  it("on close, gives up running steps; then wakes are harmless and requests fail", async () => {
    await backend.scheduler.start(worker);
    await wakeAndWait(ID);
    await backend.close();
    expect(worker.steps[0].lost.aborted).toBe(true);
    await expect(backend.scheduler.wake(ID)).resolves.toBeUndefined();
    await expect(backend.store.load(ID)).rejects.toThrow();
    expect(backend.log.lines.warn).toEqual([]);
  });
}
