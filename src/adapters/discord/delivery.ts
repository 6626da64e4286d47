import { type APIMessage, RESTJSONErrorCodes, Routes } from "discord.js";
import { LRUCache } from "lru-cache";
import { DeliveryError, type Parcel } from "../../ports/adapter.js";
import { bytesOf } from "../../util/file-bytes.js";
import { type Api, isRefusal, messageRoute, type Request, TRUSTED_DELAY_MS, unlessRefused } from "./api.js";
import { escapeText } from "./dialect.js";
import type { Directory } from "./directory.js";
import { handleOf, idAt, nonceFor, parseHandle } from "./ids.js";
import { noticePart, type Part } from "./render.js";
import type { Threads } from "./threads.js";

const { MissingPermissions, RequestEntityTooLarge, UnknownChannel, UnknownMessage } = RESTJSONErrorCodes;
/** Discord keeps a nonce for "a few minutes". This much is relied on. */
const NONCE_LIFETIME_MS = 60_000;
/** How many times one key's message may be deleted and posted anew while its nonces are kept. */
const MAX_GENERATIONS = 10;

/** Posts each key's message at most once, and changes it. */
export class Delivery {
  /** Handles by nonce, for every post that this process has made or has seen another replica make. */
  private readonly posted = new LRUCache<string, string>({ max: 10_000 });
  /** By key, the time since which a post may have arrived that `find` could not identify. */
  private readonly unconfirmed = new LRUCache<string, number>({ max: 1000 });

  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
    private readonly threads: Threads,
  ) {}

  /** The gateway's echo of a post carries its nonce, which history does not. */
  noteEcho(message: Pick<APIMessage, "id" | "channel_id" | "nonce">): void {
    if (message.nonce) this.posted.set(String(message.nonce), handleOf(message));
  }

  async post(parcel: Parcel<Part>): Promise<string> {
    const { to, key, part } = parcel;
    const startedAt = Date.now();
    try {
      const message = (await this.lookAlike(parcel)) ?? (await this.create(parcel));
      // Given a nonce that it knows, Discord returns the earlier message, which may be a preview.
      if (!shows(message, part)) {
        // Or it is a successor's later version. The agent tries again only if it is still in charge.
        if (Date.now() - startedAt > TRUSTED_DELAY_MS) throw new Error("The post came too late to edit.");
        await this.edit(part, handleOf(message));
      }
      this.unconfirmed.delete(key);
      return handleOf(message);
    } catch (error) {
      if (!part.file || !isRefusal(error, MissingPermissions, RequestEntityTooLarge)) throw error;
      const reason =
        error.discordCode === MissingPermissions
          ? "an admin must give me Attach Files here"
          : "it is larger than Discord allows";
      const notice = noticePart(`I couldn't attach ${escapeText(part.file.name)}: ${reason}.`);
      return this.post({ to, key: `${key}:refused`, part: notice });
    }
  }

  /** Resolves with the new message, or with the one that this key made in the last few minutes. */
  async create({ to, key, part }: Parcel<Part>, request: Request = {}): Promise<APIMessage> {
    const { channelId, replyTo } = await this.threads.destinationOf(to, request);
    // Discord refuses a reply from whoever may not read the channel's history.
    const mayReply = replyTo && this.directory.allowsHistory({ id: channelId });
    const reply = mayReply && { message_reference: { message_id: replyTo, fail_if_not_exists: false } };
    const { file, ...fields } = part;
    const contentType = file?.binary?.mimeType ?? "text/plain; charset=utf-8";
    const files = file && [{ name: file.name, data: bytesOf(file), contentType }];
    const route = Routes.channelMessages(channelId);
    for (let generation = 0; generation < MAX_GENERATIONS; generation += 1) {
      const body = { ...fields, ...reply, nonce: nonceFor(key, generation), enforce_nonce: true };
      const posting = this.api.call<APIMessage>("post", route, { ...request, body, files });
      const message = await unlessRefused(posting, UnknownMessage);
      if (!message) continue;
      this.posted.set(body.nonce, handleOf(message));
      return message;
    }
    throw new DeliveryError("undeliverable", "This message was deleted each time that it was posted.");
  }

  /** A message keeps the file that it was posted with. */
  edit({ file: _, ...body }: Part, handle: string, request: Request = {}): Promise<APIMessage> {
    const change = (): Promise<APIMessage> =>
      this.api.call("patch", messageRoute(handle), { ...request, body });
    return this.threads.reviving(parseHandle(handle).channelId, change, request);
  }

  async remove(handle: string): Promise<void> {
    const { channelId } = parseHandle(handle);
    const change = (): Promise<unknown> => this.api.call("delete", messageRoute(handle));
    await unlessRefused(this.threads.reviving(channelId, change), UnknownMessage, UnknownChannel);
  }

  /** Where this finds nothing, `post` still avoids a double: by its nonce, or else by its content. */
  async find(key: string, since: number): Promise<string | undefined> {
    for (let generation = 0; generation < MAX_GENERATIONS; generation += 1) {
      const handle = this.posted.get(nonceFor(key, generation));
      if (handle && (await unlessRefused(this.api.message(handle)))) return handle;
    }
    this.unconfirmed.set(key, since);
    return undefined;
  }

  /** Once a nonce may have been forgotten, only its content gives away a post that did arrive. */
  private async lookAlike({ to, key, part }: Parcel<Part>): Promise<APIMessage | undefined> {
    const since = this.unconfirmed.get(key);
    if (since === undefined || Date.now() - since < NONCE_LIFETIME_MS) return undefined;
    const { channelId } = await this.threads.destinationOf(to);
    const history = (await unlessRefused(this.api.messages(channelId, { after: idAt(since) }))) ?? [];
    const otherKeys = new Set(this.posted.values());
    const match = history.find(
      (message) =>
        message.author.id === this.directory.botId &&
        shows(message, part) &&
        !otherKeys.has(handleOf(message)),
    );
    if (match) this.posted.set(nonceFor(key, 0), handleOf(match));
    return match;
  }
}

export function shows(message: APIMessage, part: Part): boolean {
  const controlIds = (components: unknown): string => JSON.stringify(components, ["components", "custom_id"]);
  return (
    message.content.trim() === part.content.trim() &&
    message.attachments[0]?.size === (part.file && bytesOf(part.file).length) &&
    controlIds(message.components ?? []) === controlIds(part.components)
  );
}
