import { expect, it } from "vitest";
import { latestAudit } from "../../src/agent/calls/audit.js";
import type { Backend, Commit } from "../../src/ports/store.js";
import { call, STORES, stage, until } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const intercept =
  (commit: (request: Commit, backend: Backend) => ReturnType<Backend["store"]["commit"]>) =>
  (backend: Backend) => ({
    ...backend,
    store: { ...backend.store, commit: (request: Commit) => commit(request, backend) },
  });

it("keeps a write's result when its commit is refused, though nobody was to see that commit", async () => {
  let refusals = 0;
  const wrapBackend = intercept(async (request, { store }) =>
    request.audit.records.length > 0 && refusals++ === 0 ? "stale" : store.commit(request),
  );
  const refund = refundTool();
  const scene = await stage({ yaml: "tools: {refund: {approval: never}}", tools: [refund], wrapBackend });
  scene.ai.respond = ({ messages }) =>
    messages.at(-1)?.role === "tool" ? "Refunded." : call("refund", { order: 1 });
  await scene.see(await scene.chat.dm(scene.alice, "refund 1"), "Refunded.");
  expect(refund.runs).toHaveLength(1);
  expect(await latestAudit(scene.store(), { limit: 9 })).toMatchObject([{ tool: "refund", outcome: "ok" }]);
});

it("commits a read's record while the model is still at work", async () => {
  const end = gate<string>();
  const scene = await stage({ tools: [lookupTool()] });
  scene.script(call("lookup", { order: 1 }), () => end.opened);
  const dm = await scene.chat.dm(scene.alice, "look 1 up");
  await until(async () => expect(await latestAudit(scene.store(), { limit: 9 })).toHaveLength(1));
  end.open("Found.");
  await scene.see(dm, "Found.");
  expect(await latestAudit(scene.store(), { limit: 9 })).toHaveLength(1);
});

it.runIf(STORES.length > 1)("heeds an event that came between a message and its step", async () => {
  const [begin, nudgedTwice] = [gate(), gate()];
  let nudges = 0;
  const wrapBackend = (backend: Backend): Backend => ({
    ...backend,
    scheduler: {
      ...backend.scheduler,
      start: (worker) =>
        backend.scheduler.start({
          step: (...args) => begin.opened.then(() => worker.step(...args)),
          nudge(id) {
            worker.nudge(id);
            if (++nudges === 2) nudgedTwice.open();
          },
        }),
    },
  });
  const scene = await stage({ store: "redis", wrapBackend });
  scene.script();
  const thread = await scene.chat.mention(scene.alice, scene.support, "hello");
  await until(() => expect(nudges).toBe(1));
  await scene.chat.say(scene.alice, thread, "stop");
  await nudgedTwice.opened;
  begin.open();
  await scene.see(thread, "Stopped.");
  expect(scene.ai.requests).toEqual([]);
});
