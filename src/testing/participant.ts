import { randomUUID } from "node:crypto";
import type { BlobStore } from "../agent/blobs/blobs.js";
import { keepUploads, type Upload } from "../agent/blobs/uploads.js";
import type { Address, Person, Place } from "../ports/events.js";
import { type FormInput, fillIn } from "./forms.js";
import type { Message } from "./messages.js";
import type { Room } from "./room.js";

export interface PersonOptions {
  /** As in `errand.yaml`. The name by default. */
  id?: string;
  /** The ids of their user groups or roles. */
  groups?: string[];
  guest?: boolean;
  timeZone?: string;
}

/** Each action resolves when the bot has gone quiet, with the messages that it posted or edited. */
export interface Participant {
  readonly id: string;
  /** Addresses the bot. `channel` is a name, an id or `dm`; by default, all talk in one thread of `general`. */
  say(text: string, where?: { channel?: string; thread?: string; files?: Upload[] }): Promise<Message[]>;
  /** `card` is needed only if several have this button. `text` or `values` fill in the form that a button opens. */
  press(label: string, options?: { card?: Message } & FormInput): Promise<Message[]>;
}

/** Without a `store` to keep them in, they cannot send files. */
export function join(room: Room, name: string, options: PersonOptions = {}, store?: BlobStore): Participant {
  const { id = name, groups = [], guest, timeZone } = options;
  const person: Person = { id, name, guest, timeZone };
  const stamp = () => ({ key: randomUUID(), at: Date.now(), person });
  room.groups.set(id, groups);
  return {
    id,
    async say(text, { channel = "general", thread = "1", files = [] } = {}) {
      const spot = locate(room, person, channel.replace(/^#/, ""), thread);
      return room.send({
        ...stamp(),
        ...spot,
        ...(store && files.length > 0 && { attachments: await keepUploads(store, spot.place, files) }),
        type: "message",
        text,
        addressed: true,
        mentions: [],
        hasEarlier: false,
      });
    },
    async press(label, { card, ...input } = {}) {
      const { form, ...button } = room.messages.findButton(label, card);
      return room.send({ ...stamp(), ...button, type: "click", ...fillIn(label, form, input) });
    },
  };
}

function locate(
  { platform, server: workspace }: Room,
  person: Person,
  channel: string,
  thread: string,
): { place: Place; address: Address } {
  if (channel === "dm") {
    const own = { platform, channel: `dm-${person.id}` };
    return { place: { ...own, workspace, direct: true }, address: { ...own, hints: { name: "dm" } } };
  }
  const address = { platform, channel, thread };
  return { place: { ...address, workspace, channelName: channel, direct: false }, address };
}
