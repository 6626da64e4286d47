import { describe } from "vitest";
import { MOST_TRIES } from "../../../src/adapters/discord/giving-up.js";
import { StoreFullError } from "../../../src/ports/store.js";
import { type Office, test } from "./harness.js";

/** Counts the refusals. */
function refuse({ intake }: Office, text: string, error = new Error("The event is malformed.")) {
  const refusals = { count: 0 };
  intake.beforeStoring = (event) => {
    if (event.type !== "message" || event.text !== text) return;
    refusals.count += 1;
    throw error;
  };
  return refusals;
}

// These wait on the pauses between tries, so they run side by side.
describe.concurrent("a message that cannot be stored", () => {
  test("is logged and given up, and its channel goes on", async ({ office, expect }) => {
    const { discord, intake, logs, ann } = office;
    refuse(office, "hopeless");
    for (const text of ["before", "hopeless", "after"]) await discord.dm(ann, text);
    await expect.poll(() => intake.texts).toEqual(["before", "after"]);
    expect(logs.filter(({ level }) => level === "error")).toMatchObject([
      { fields: { channel: discord.openDm(ann).channel, error: "The event is malformed." } },
    ]);
    expect(JSON.stringify(logs)).not.toContain("hopeless");
  });

  test("takes nothing else with it when catching up", async ({ office, expect }) => {
    const { discord, intake, adapter, ann, connect } = office;
    await discord.dm(ann, "before");
    await expect.poll(() => intake.marks.size).toBe(1);
    await adapter.stop();
    refuse(office, "hopeless");
    for (const text of ["hopeless", "missed"]) await discord.dm(ann, text);
    await connect();
    await discord.dm(ann, "live");
    await expect.poll(() => intake.texts).toEqual(["before", "missed", "live"]);
  });

  const down = () => Promise.reject(new Error("Down."));
  test.for([
    ["takes no writes", { once: down }, undefined],
    ["has lost the part that holds its conversation", { inspect: down }, undefined],
    ["is full", {}, new StoreFullError("Full.")],
  ] as const)("waits for as long as the store %s", async ([, faults, error], { office, expect }) => {
    const { discord, intake, ann } = office;
    Object.assign(intake, faults);
    const refusals = refuse(office, "first", error);
    for (const text of ["first", "second"]) await discord.dm(ann, text);
    await expect.poll(() => refusals.count).toBeGreaterThan(MOST_TRIES);
    intake.beforeStoring = undefined;
    await expect.poll(() => intake.texts).toEqual(["first", "second"]);
  });

  test("waits for as long as Discord cannot say where it was written", async ({ office, expect }) => {
    const { discord, intake, ann, general } = office;
    const lookUp = "GET /channels/:id";
    const thread = await discord.startThread(ann, general, "topic");
    discord.dispatch("THREAD_DELETE", { id: thread.thread, guild_id: discord.workspace, parent_id: general });
    discord.intercept = (route) => (route === lookUp ? { type: "server_error" } : undefined);
    await discord.say(ann, thread, "hello", { mention: true });
    await expect.poll(() => discord.calls(lookUp)).toBeGreaterThan(MOST_TRIES);
    discord.intercept = undefined;
    await expect.poll(() => intake.texts).toEqual(["hello"]);
  });
});
