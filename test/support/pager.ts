import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { type BotOptions, createBot, type Intake } from "../../src/index.js";
import { Room } from "../../src/testing/room.js";
import { until } from "./scene.js";

/** A bot on an adapter of a program's own. Unlike the testing kit, it waits for nothing after an event. */
export async function startPager(options: BotOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), "errand-pager-"));
  const room = new Room("pager", "");
  const logs: string[] = [];
  const note = (_: object, message: string) => void logs.push(message);
  let intake: Intake;
  const start = room.start.bind(room);
  room.start = (given) => {
    intake = given;
    return start(given);
  };
  const log = { debug() {}, info() {}, warn: note, error: note };
  const bot = createBot({ folder, env: {}, adapters: [room], log, ...options });
  onTestFinished(() => bot.stop().finally(() => rmSync(folder, { recursive: true, force: true })));
  await bot.start();

  const address = { platform: "pager", channel: "pager:Ops" };
  const stamp = (name: string) => ({
    key: randomUUID(),
    at: Date.now(),
    person: { id: `pager:${name}`, name },
    address,
  });
  const texts = () => room.messages.all.map(({ text }) => text).join("\n");
  return {
    bot,
    room,
    logs,
    texts,
    see: (text: string) => until(() => expect(texts()).toContain(text)),
    say: (name: string, text: string, channel = address.channel) =>
      intake.accept({
        ...stamp(name),
        type: "message",
        address: { ...address, channel },
        place: { ...address, channel, channelName: "lobby", workspace: "", direct: false },
        text,
        addressed: true,
        mentions: [],
        hasEarlier: false,
      }),
    async press(name: string, label: string) {
      const button = await until(() => room.messages.findButton(label));
      await intake.accept({
        ...stamp(name),
        type: "click",
        controlId: button.controlId,
        address: button.address,
      });
    },
  };
}
