import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { type stage, until } from "../support/scene.js";
import type { Seen, Spot } from "../support/workplace.js";
import { shows } from "./screen.js";

export type Scene = Awaited<ReturnType<typeof stage<"slack">>>;

interface Entry {
  /** What comes before the colon, as in "Errand, only to Alice". */
  label: string;
  text: string;
}

const EDITED = "Errand, edited";
/** Slow work gets a list of its tools, so whether there is one depends on the machine. */
const TIMELINE = /^[-•] \w+( ×\d+)?: /;

/** Plays the conversations that a page shows on Slack's stand-in, and compares what Errand says. */
export class Conversation {
  readonly #people: Record<string, string>;
  readonly #channels: Record<string, string>;
  readonly #threads: Spot[] = [];
  /** Each message's text as of the last comparison. */
  #known = new Map<string, string>();
  #newThreadIn: string | undefined;

  /** `deeds` are the lines that only this page has, such as "Alice signs in." */
  constructor(
    private readonly scene: Scene,
    private readonly deeds: Record<string, (scene: Scene) => Promise<unknown>> = {},
  ) {
    this.#people = { Alice: scene.alice, Bob: scene.bob, Carol: scene.carol };
    this.#channels = { support: scene.support, ops: scene.ops };
  }

  async play(transcript: string) {
    let shown: Entry[] = [];
    for (const part of transcript.trim().split(/\n+(?=\S)/)) {
      const [, label, text] = /^(Errand(?:, [^:]+)?):(.*)/s.exec(part) ?? [];
      if (label) {
        shown.push({ label, text });
        continue;
      }
      await this.#compare(shown);
      shown = [];
      await this.#act(part);
    }
    await this.#compare(shown);
  }

  async #act(line: string) {
    const { chat, folder } = this.scene;
    if (line in this.deeds) return this.deeds[line](this.scene);
    if (line === "Errand restarts.")
      return this.scene.restart({ files: {}, yaml: this.#file("errand.yaml") });
    if (line.startsWith("#")) {
      this.#newThreadIn = this.#channels[line.slice(1)];
      return;
    }

    const [, presser, button, field, value] =
      /^(\w+) presses (.+?)(?: and sets (\w+) to (.+))?\.$/.exec(line) ?? [];
    if (presser) {
      const card = await until(
        () => this.#messages().findLast(({ buttons }) => buttons.includes(button)) ?? expect.fail(line),
      );
      return chat.click(this.#people[presser], card, button, field ? { [field]: value } : undefined);
    }

    const [, speaker, mention, text, name] =
      /^(\w+): (@Errand )?(.+?)(?: \(attached: (\w+\.csv)\))?$/.exec(line) ??
      expect.fail(`Cannot play: ${line}`);
    const files = name ? [{ name, mimeType: "text/csv", bytes: readFileSync(join(folder, name)) }] : [];
    const [person, channel] = [this.#people[speaker], this.#newThreadIn];
    this.#newThreadIn = undefined;
    if (channel && mention) this.#threads.unshift(await chat.mention(person, channel, text, { files }));
    else await chat.say(person, this.#threads[0], text, { files, mention: Boolean(mention) });
  }

  #file(path: string) {
    return readFileSync(join(this.scene.folder, path), "utf8");
  }

  /** A page must show every new message, and may show edits. Order counts within one place. */
  async #compare(shown: Entry[]) {
    this.#known = await until(() => {
      const screen = this.#screen();
      const changed = [...screen]
        .filter(([id, { text }]) => this.#known.get(id) !== text)
        .map(([id, entry]) => (this.#known.has(id) ? { ...entry, label: EDITED } : entry));
      const unshown = [...changed];
      const isShown = shown.every(({ label, text }) => {
        const index = unshown.findIndex(
          (real) => real.label === label && (label !== EDITED || shows(text, real.text)),
        );
        return index >= 0 && shows(text, unshown.splice(index, 1)[0].text);
      });
      if (!isShown || unshown.some(({ label }) => label !== EDITED)) expect(changed).toEqual(shown);
      return new Map([...screen].map(([id, { text }]) => [id, text]));
    });
  }

  #messages() {
    const { chat } = this.scene;
    const posts = Object.values(this.#channels).flatMap((channel) => chat.messages({ channel }));
    const dms = Object.values(this.#people).flatMap((person) => chat.dmOf(person) ?? []);
    const spots = [...this.#threads, ...posts.map((post) => chat.threadUnder(post)), ...dms];
    return [...posts, ...spots.flatMap((spot) => chat.messages(spot))]
      .filter(({ text }) => !TIMELINE.test(text))
      .sort((a, b) => a.id.localeCompare(b.id));
  }

  #screen() {
    const screen = new Map<string, Entry>();
    for (const message of this.#messages()) {
      const [file] = message.files;
      const words = file ? `(attached: ${file.name})` : this.#drawn(message.text);
      const buttons = message.buttons.map((label) => `[${label}]`).join(" ");
      screen.set(message.id, { label: this.#labelOf(message), text: `${words}\n${buttons}` });
    }
    for (const [name, id] of Object.entries(this.#people)) {
      for (const [index, text] of this.scene.chat.whispers(id).entries()) {
        screen.set(`${name} ${index}`, { label: `Errand, only to ${name}`, text: this.#drawn(text) });
      }
    }
    return screen;
  }

  #labelOf({ spot }: Seen) {
    const person = Object.entries(this.#people).find(
      ([, id]) => this.scene.chat.dmOf(id)?.channel === spot.channel,
    );
    if (person) return `Errand, in ${person[0]}'s DM`;
    return spot.thread ? "Errand" : `Errand, in ${this.#drawn(`<#${spot.channel}>`)}`;
  }

  /** As Slack draws it: names for ids, words for links, and no marks. */
  #drawn(text: string) {
    const named = { ...this.#people, ...this.#channels, leads: this.scene.leads };
    const nameOf = (id: string) =>
      Object.keys(named).find((name) => named[name as keyof typeof named] === id);
    return text
      .replace(/<(?:(#)|@|!subteam\^)(\w+)>/g, (_all, hash, id) => `${hash ?? "@"}${nameOf(id)}`)
      .replace(/<http[^|>]+\|([^>]+)>|\[([^\]]+)\]\(http[^)]+\)/g, "$1$2")
      .replace(/```\w*$|[`*\u200b]|\\(?=\W|_)/gm, "");
  }
}
