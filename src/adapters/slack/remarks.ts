import type { Person, Remark } from "../../ports/events.js";
import { clip } from "../../util/text.js";
import type { Directory } from "./directory.js";
import { embedsOf, MAX_REMARK_LENGTH } from "./embeds.js";
import { attachmentOf } from "./files.js";
import { type Identity, isOwn } from "./identity.js";
import { millisOf } from "./ids.js";
import { labelOf } from "./label.js";
import { appOf, type Posted, wireTextOf } from "./message-text.js";
import { readWireText } from "./wire-text.js";

/** Deleted parents, and Slack's own notes of who came and went. */
const UNSPOKEN = /^tombstone$|_(?:join|leave)$/;
const MENTIONED_ID = /@([UW][A-Z0-9]{8,})/g;

/** Something that was said, which Errand's cards, checklists and notices are not. */
export function isRemark(message: Posted, self: Identity): boolean {
  const kind = (isOwn(message, self) && labelOf(message)?.kind) || "text";
  const isAside = kind !== "text" && kind !== "file";
  const isEmpty = wireTextOf(message) === "" && embedsOf(message).length === 0;
  return !isAside && !UNSPOKEN.test(message.subtype ?? "") && !isEmpty;
}

/** A message and then what it shows, without any look-up. */
export function unnamedRemarksOf(message: Posted, maxLength = MAX_REMARK_LENGTH): [Remark, ...Remark[]] {
  const { ts, user = "", files = [] } = message;
  const app = appOf(message);
  const remark: Remark = {
    at: millisOf(ts),
    author: app ?? { id: user, name: user },
    text: clip(readWireText(wireTextOf(message)).text, maxLength),
    ...(files.length > 0 && { attachments: files.map(attachmentOf) }),
  };
  // An app's attachments are its own words.
  return [remark, ...(app ? [] : embedsOf(message))];
}

/** Puts Slack's messages in the agent's form, with names. */
export class Remarks {
  constructor(
    private readonly directory: Directory,
    private readonly self: () => Promise<Identity>,
  ) {}

  /** The message, and then what it shows, each under its own author. */
  async of(message: Posted, maxLength?: number): Promise<[Remark, ...Remark[]]> {
    const self = await this.self();
    // Errand's words are in its blocks, also on an upload that Slack has not marked as an app's.
    const marked = isOwn(message, self) ? { ...message, bot_id: self.bot } : message;
    const [remark, ...embeds] = unnamedRemarksOf(marked, maxLength);
    const [author, text, shown] = await Promise.all([
      this.#authorOf(message, self),
      this.#withNames(remark.text),
      Promise.all(embeds.map((embed) => this.named(embed))),
    ]);
    return [{ ...remark, author, text }, ...shown];
  }

  /** For a list in order of time. A preview keeps its own author, since a page's words are outside text. */
  async listed(message: Posted): Promise<[Remark, ...Remark[]]> {
    const [remark, ...embeds] = await this.of(message);
    const lead = `[shown in ${remark.author.name}'s message]`;
    return [remark, ...embeds.map((embed) => ({ ...embed, at: remark.at, text: `${lead} ${embed.text}` }))];
  }

  async named(embed: Remark): Promise<Remark> {
    const [author, text] = await Promise.all([
      embed.author.app ? embed.author : this.directory.author(embed.author),
      this.#withNames(embed.text),
    ]);
    return { ...embed, author, text };
  }

  async #withNames(text: string): Promise<string> {
    const ids = new Set(Array.from(text.matchAll(MENTIONED_ID), ([, id = ""]) => id));
    return (await this.directory.fillNames({ text, mentions: [...ids].map((id) => ({ id, name: id })) }))
      .text;
  }

  async #authorOf(message: Posted, self: Identity): Promise<Person> {
    if (isOwn(message, self)) return { id: self.user, name: self.name };
    const { user = "", bot_id } = message;
    const unnamed = appOf(message);
    if (!unnamed) return this.directory.person(user);
    const app = await this.directory.app(unnamed, bot_id);
    if (!user || !(await this.directory.isPerson(user).catch(() => false))) return app;
    // A program may have written it, so it stays outside text.
    return { id: user, name: `${(await this.directory.person(user)).name} (via ${app.name})`, app: true };
  }
}
