import { describe, expect, it } from "vitest";
import { allText, lastText, PLATFORMS, stage, until } from "../support/scene.js";
import { gate } from "../support/tools.js";

describe.each(PLATFORMS)("conversations on %s", (platform) => {
  it("duplicate reply: a mention that arrives several times gets one model run and one reply", async () => {
    const scene = await stage({ platform });
    scene.script("All good.");
    const thread = await scene.chat.mention(scene.alice, scene.support, "how are things?");
    await scene.chat.repeatLastEvent();
    await scene.see(thread, "All good.");
    await scene.chat.repeatLastEvent();
    await scene.status(scene.alice, thread);
    expect(scene.texts(thread)).toHaveLength(2);
    expect(scene.ai.requests).toHaveLength(1);
  });

  it("follows the person it is talking to, and stays out of people's talk with each other", async () => {
    const scene = await stage({ platform });
    const { chat, alice, bob } = scene;
    scene.script("First.", "Second.", "Third.");
    const thread = await chat.mention(alice, scene.support, "hello");
    await scene.see(thread, "First.");
    await chat.say(bob, thread, "nice bot");
    await chat.say(alice, thread, "and another thing");
    await scene.see(thread, "Second.");

    await chat.say(alice, thread, `<@${bob}> lunch?`);
    await chat.say(bob, thread, "sure");
    await chat.say(alice, thread, "noon then");
    await chat.say(bob, thread, "when is lunch?", { mention: true });
    await scene.see(thread, "Third.");
    expect(scene.texts(thread)).toEqual(["First.", "Second.", "Third."]);
    expect(allText(scene.ai.requests.at(-1))).toMatch(
      /<overheard from="Alice[^\n]*\n@Bob lunch\?.*noon then/s,
    );
  });

  it("ignores threads that it is no part of", async () => {
    const scene = await stage({ platform });
    scene.script();
    const thread = await scene.chat.startThread(scene.alice, scene.support, "a private chat");
    await scene.chat.say(scene.alice, thread, "stop");
    await scene.status(scene.bob, thread);
    expect(scene.texts(thread)).toHaveLength(1);
  });

  it("missing context: reads the thread so far on a first mention, and only then", async () => {
    const scene = await stage({ platform });
    scene.script("Logs filled it.", "Rotate them.");
    const thread = await scene.chat.startThread(undefined, scene.ops, "disk 95% on db-2");
    await scene.chat.say(scene.bob, thread, "again?!");
    await scene.chat.say(scene.alice, thread, "why?", { mention: true });
    await scene.see(thread, "Logs filled it.");
    expect(allText(scene.ai.requests[0])).toMatch(/disk 95% on db-2.*again\?!.*why\?/s);

    await scene.chat.say(scene.alice, thread, "fix?", { mention: true });
    await scene.see(thread, "Rotate them.");
    expect(allText(scene.ai.requests[1]).match(/disk 95%/g)).toHaveLength(1);
  });

  it("tells the model who is speaking, where, and their local time", async () => {
    const yaml =
      "instructions: Sell tea.\ntimeZone: Europe/Oslo\nchannels:\n  support: {instructions: Be warm.}";
    const scene = await stage({ platform, yaml });
    scene.script("Hi.", "Hello.");
    await scene.see(await scene.chat.mention(scene.alice, scene.support, `ask <@${scene.bob}>`), "Hi.");
    await scene.see(await scene.chat.mention(scene.alice, scene.ops, "hi"), "Hello.");

    const [inSupport, inOps] = scene.ai.requests;
    expect(inSupport?.system).toMatch(/Sell tea\..*#support.*Be warm\./s);
    expect(inOps?.system).not.toContain("Be warm.");
    const zone = platform === "slack" ? "Asia/Tokyo" : "Europe/Oslo";
    expect(allText(inSupport)).toContain(`from="Alice <@${scene.alice}>"`);
    expect(allText(inSupport)).toMatch(new RegExp(`time="\\w+day.* \\d\\d:\\d\\d \\(${zone}\\)"`));
    expect(allText(inSupport)).toContain(`mentions="Bob <@${scene.bob}>">\nask @Bob`);
  });

  it("lets no text from the model ping a channel, a group or everyone", async () => {
    const scene = await stage({ platform });
    const pings = `@everyone @here <!channel> <!here> <!everyone> <!subteam^${scene.leads}> <@&${scene.leads}>`;
    scene.script(`Hello ${pings} \`${pings}\`\n\n| a |\n|---|\n| ${pings} |`);
    const reply = await scene.see(await scene.chat.mention(scene.alice, scene.support, "shout"), "Hello");
    expect(reply.pings).toEqual([]);
  });

  it("streamed overflow: shows a slow answer as it grows, and ends with the whole of it", async () => {
    const scene = await stage({ platform });
    const lines = Array.from({ length: 400 }, (_, index) => `line${index} = "${"x".repeat(25)}"`);
    const rest = gate();
    async function* stream() {
      yield "<think>private musing</think>Here it comes:\n\n";
      await rest.opened;
      yield `\`\`\`python\n${lines.join("\n")}\n\`\`\`\n\nThe end.`;
    }
    scene.script({ text: stream() });
    const thread = await scene.chat.mention(scene.alice, scene.support, "code please");
    await expect.poll(() => scene.texts(thread).join().trim()).toBe("Here it comes:");
    rest.open();
    await scene.see(thread, "The end.");

    const texts = scene.texts(thread);
    expect(texts.length).toBeGreaterThan(1);
    expect(texts.join("\n").match(/^line.*$/gm)).toEqual(lines);
    expect(texts.join().match(/Here it comes/g)).toHaveLength(1);
    for (const text of texts.filter((part) => part.includes("line"))) {
      expect(text).toMatch(/```python\n[^`]+\n```/);
    }
    expect(scene.chat.messages(thread).some(({ streaming }) => streaming)).toBe(false);
  });

  it("stops at once, and replaces the half-written answer", async () => {
    const scene = await stage({ platform });
    scene.script({ text: "Once upon a", end: "stall" }, "Fresh start.");
    const thread = await scene.chat.mention(scene.alice, scene.support, "a long story");
    await expect.poll(() => scene.texts(thread).join()).toContain("Once upon");

    await scene.chat.say(scene.bob, thread, "stop", { mention: true });
    await until(() =>
      expect([...scene.chat.whispers(scene.bob), ...scene.texts(thread)].join()).toContain(
        "or an admin can stop",
      ),
    );
    expect(scene.ai.requests[0]?.signal.aborted).toBe(false);

    await scene.chat.say(scene.alice, thread, "Stop!");
    await scene.see(thread, "Stopped.");
    await expect.poll(() => scene.ai.requests[0]?.signal.aborted).toBe(true);
    await scene.chat.say(scene.alice, thread, "something else");
    await scene.see(thread, "Fresh start.");
    expect(allText(scene.ai.requests[1])).toContain("ended unanswered (stopped)");
  });

  it("takes in every message that arrives mid-turn, in order, and gives another person a turn of their own", async () => {
    const scene = await stage({ platform });
    const first = gate<string>();
    scene.script(() => first.opened, "For Bob.", "For Alice again.");
    const thread = await scene.chat.mention(scene.alice, scene.support, "one");
    await expect.poll(() => scene.ai.requests).toHaveLength(1);
    await scene.chat.say(scene.alice, thread, "two");
    await scene.chat.say(scene.bob, thread, "mine", { mention: true });
    await scene.chat.say(scene.alice, thread, "three");
    expect(await scene.status(scene.carol, thread)).toMatch(
      /Alice's request is running.*Bob's request is queued/s,
    );
    first.open("For Alice.");

    await scene.see(thread, "For Alice again.");
    expect(scene.texts(thread).slice(1)).toEqual(["For Alice.", "For Bob.", "For Alice again."]);
    expect(scene.ai.requests.map(lastText)).toEqual([
      expect.stringContaining("one"),
      expect.not.stringContaining("two"),
      expect.stringMatching(/\ntwo\n.*\nthree\n/s),
    ]);
  });

  it("wrong destination: answers each DM in its own place, with its own history", async () => {
    const scene = await stage({ platform });
    const slow = gate<string>();
    scene.script(() => slow.opened, "Hi Bob.");
    const alices = await scene.chat.dm(scene.alice, "my salary review");
    await expect.poll(() => scene.ai.requests).toHaveLength(1);
    const bobs = await scene.chat.dm(scene.bob, "hi");
    await scene.see(bobs, "Hi Bob.");
    slow.open("Your report.");
    await scene.see(alices, "Your report.");
    expect(scene.texts(bobs)).toEqual(["Hi Bob."]);
    expect(allText(scene.ai.requests[1])).not.toContain("salary");
  });

  it.each(["lost_reply", "server_error", "rate_limit"] as const)(
    "posts a reply once despite a %s",
    async (type) => {
      const scene = await stage({ platform });
      scene.script("Exactly once.");
      scene.chat.faults = () => {
        scene.chat.faults = undefined;
        return { type, retryAfterSeconds: 1 };
      };
      const thread = await scene.chat.mention(scene.alice, scene.support, "hello");
      await scene.see(thread, "Exactly once.");
      await scene.status(scene.alice, thread);
      expect(scene.texts(thread)).toEqual(["Exactly once.", expect.stringContaining("Store:")]);
    },
  );

  it("gives up on a deleted channel with a log line", async () => {
    const scene = await stage({ platform });
    scene.script(() => {
      scene.chat.deleteChannel(scene.support);
      return "Too late.";
    });
    await scene.chat.mention(scene.alice, scene.support, "hello");
    await expect
      .poll(() => scene.logs)
      .toContainEqual(expect.objectContaining({ msg: "delivery failed", code: "undeliverable" }));
    expect(scene.logs.filter(({ msg }) => msg === "delivery delayed")).toEqual([]);
  });
});

it("cancels on Slack's Stop button, and clears the working status", async () => {
  const scene = await stage();
  scene.script({ end: "stall" });
  const thread = await scene.chat.mention(scene.alice, scene.support, "think hard");
  await expect.poll(() => scene.chat.status(thread)).toBe("processing");
  await scene.chat.pressStop(scene.alice, thread);
  await scene.see(thread, "Stopped.");
  await expect.poll(() => scene.chat.status(thread)).not.toBe("processing");
});

it("replies inline in a Discord channel that is set so", async () => {
  const scene = await stage({ platform: "discord", yaml: "channels:\n  support: {replies: inline}" });
  scene.script("Right here.");
  const thread = await scene.chat.mention(scene.alice, scene.support, "hello");
  await scene.see({ channel: scene.support }, "Right here.");
  expect(scene.texts(thread)).toEqual([]);
});
