import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Fault, MessageOptions, Seen, Spot, Typed, Workplace } from "../workplace.js";
import { Activity } from "./activity.js";
import type { Row } from "./bodies.js";
import { Cdn } from "./cdn.js";
import { Commands } from "./commands.js";
import { inputsIn } from "./forms.js";
import { Gateway, INTENT } from "./gateway.js";
import { serveRest } from "./http.js";
import { controlsIn, Interactions } from "./interactions.js";
import { messageJson, roleJson } from "./payloads.js";
import type { Overwrite, Permission } from "./permissions.js";
import { read, visible } from "./reading.js";
import { createRoutes } from "./routes.js";
import { CHANNEL, type Draft, MESSAGE, type Message, World } from "./world.js";

const TOKEN = "stand-in.discord.token";
const FAULT_ACTIONS: Record<string, "post" | "edit"> = {
  "POST /channels/:id/messages": "post",
  "PATCH /channels/:id/messages/:id": "edit",
};

interface Options {
  /** Whether the app has been granted the Message Content intent. It has, by default. */
  messageContent?: boolean;
  heartbeatMs?: number;
  /** Gives the origin that it goes by, for its own. */
  publish?(origin: string): string;
}

interface WriteOptions extends Pick<Draft, "type" | "at" | "extra" | "files"> {
  /** The id of the message that this one replies to. */
  replyTo?: string;
  /** Whether a reply notifies that message's author. It does, by default. */
  ping?: boolean;
}

export async function startDiscord(options: Options = {}): Promise<DiscordStandIn> {
  // Never closing an idle connection spares clients the race of reusing one as it closes.
  const server = createServer({ keepAliveTimeout: 0 }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return new DiscordStandIn(server, options);
}

/** Discord on loopback: its REST API and gateway, for one bot in one server. */
export class DiscordStandIn implements Workplace {
  readonly #world: World;
  readonly platform = "discord";
  readonly workspace: string;
  readonly botId: string;
  /** The role that Discord manages for the bot, and that bears its name. */
  readonly botRoleId: string;
  readonly env: { DISCORD_TOKEN: string; DISCORD_API_URL: string };
  readonly violations: string[] = [];
  faults: Workplace["faults"];
  /** Awaited with the body of each request for a new message, which is stamped and shown only afterwards. */
  beforePost: ((body: string) => unknown) | undefined;
  /** Asked before any request, by its name in `calls`. It may hold the request up, or fail it. */
  intercept: ((route: string) => Promise<Fault | undefined> | Fault | undefined) | undefined;

  readonly #server: Server;
  readonly #gateway: Gateway;
  readonly #activity: Activity;
  readonly #interactions: Interactions;
  readonly #commands: Commands;
  readonly #nonces = new Map<string, Message>();
  readonly #calls = new Map<string, number>();
  readonly #shown = new WeakMap<Seen, { message: Message; rows: Row[] }>();

  constructor(
    server: Server,
    { messageContent = true, heartbeatMs = 41_250, publish = (own) => own }: Options,
  ) {
    const origin = publish(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    const world = new World(new Cdn(origin));
    this.#world = world;
    this.workspace = world.guildId;
    this.botId = world.bot.id;
    this.botRoleId = world.botRole.id;
    const url = origin.replace("http", "ws");
    const count = (name: string) => void this.#calls.set(name, this.calls(name) + 1);
    this.env = { DISCORD_TOKEN: TOKEN, DISCORD_API_URL: `${origin}/api` };
    this.#server = server;
    this.#gateway = new Gateway(server, world, { token: TOKEN, url, messageContent, heartbeatMs }, count);
    this.#activity = new Activity(world, this.#gateway);
    this.#interactions = new Interactions(world, this.#activity);
    this.#commands = new Commands(world);
    const routes = createRoutes({
      world,
      activity: this.#activity,
      interactions: this.#interactions,
      commands: this.#commands,
      nonces: this.#nonces,
      gatewayUrl: url,
      messageContent,
    });
    const intercept = async (route: string, body: Buffer) => {
      count(route);
      const action = FAULT_ACTIONS[route];
      if (action === "post") await this.beforePost?.(String(body));
      return (await this.intercept?.(route)) ?? (action && this.faults?.(action));
    };
    const rest = serveRest({ token: TOKEN, routes, violations: this.violations, intercept });
    server.on("request", (request, response) => {
      if (!request.url?.startsWith("/attachments/")) return rest(request, response);
      count("DOWNLOAD");
      if (request.headers.authorization) this.violations.push("The token was sent to the CDN.");
      world.cdn.serve(request, response);
    });
  }

  /** Discord has no guests, and tells no time zones. */
  addPerson(name: string) {
    return this.#world.addUser(name).id;
  }

  setGroup(name: string, members: string[], permissions?: Permission[]) {
    let role = [...this.#world.roles.values()].find((each) => each.name === name && !each.botId);
    if (!role) {
      role = this.#world.addRole(name);
      role.permissions = permissions;
      this.#activity.announce("GUILD_ROLE_CREATE", { guild_id: this.workspace, role: roleJson(role) });
    }
    role.members = new Set(members);
    return role.id;
  }

  addChannel(name: string, kind: "text" | "voice" | "forum" = "text") {
    return this.#activity.announceChannel("CREATE", this.#world.addChannel({ type: CHANNEL[kind], name })).id;
  }

  deleteChannel(id: string) {
    const channel = this.#world.channel(id);
    for (const each of this.#world.channels.values()) {
      if (each === channel || each.parent === channel) this.#world.channels.delete(each.id);
    }
    if (!channel.recipient) this.#activity.announceChannel("DELETE", channel);
  }

  restrictChannel(channel: string, members: string[]) {
    const access: Permission[] = ["view", "send"];
    const allowed = [...members, this.botId].map((id) => [id, { allow: access }]);
    this.setOverwrites(channel, { [this.workspace]: { deny: access }, ...Object.fromEntries(allowed) });
  }

  async mention(person: string, channel: string, text: string, { files }: MessageOptions = {}) {
    return { channel, thread: this.write(person, { channel }, `<@${this.botId}> ${text}`, { files }) };
  }

  async dm(person: string, text: string, { files }: MessageOptions = {}) {
    const spot = this.openDm(person);
    this.write(person, spot, text, { files });
    return spot;
  }

  async startThread(person: string | undefined, channel: string, text: string) {
    const parent = this.#world.channel(channel);
    const owner = this.#author(person);
    if (parent.type !== CHANNEL.forum) {
      const starter = this.#activity.post(parent, owner, { content: text });
      return { channel, thread: this.#activity.startThread(starter, owner, "Thread").id };
    }
    return this.forumPost(person, channel, "Post", text);
  }

  async appPost(appName: string, channel: string, text: string) {
    const known = [...this.#world.users.values()].find(({ bot, name }) => bot && name === appName);
    const app = known ?? this.#world.addUser(appName, true);
    const extra = { embeds: [{ type: "rich", description: text }] };
    return { channel, thread: this.write(app.id, { channel }, "", { extra }) };
  }

  async say(person: string, spot: Spot, text: string, options: MessageOptions & { mention?: boolean } = {}) {
    this.write(person, spot, options.mention ? `<@${this.botId}> ${text}` : text, { files: options.files });
  }

  async click(person: string, seen: Seen, label: string, typed?: Typed) {
    const shown = this.#shown.get(seen);
    if (!shown) throw new Error("Click on a message as `messages` returned it, not on a copy.");
    const control = controlsIn(shown.rows).find((each) => each.label === label);
    if (!control) throw new Error(`The message has no "${label}", only: ${seen.buttons.join(", ")}`);
    return this.#interactions.use(this.#world.user(person), shown.message, control.data, typed);
  }

  lastForm() {
    const { lastModal } = this.#interactions;
    return lastModal ? inputsIn(lastModal) : [];
  }

  async repeatLastEvent() {
    if (!this.#activity.lastEvent) throw new Error("Nothing has happened yet.");
    this.#gateway.dispatch(this.#activity.lastEvent);
  }

  messages(spot: Spot) {
    return (this.#world.channels.get(spot.thread ?? spot.channel)?.messages ?? [])
      .filter(({ author, type }) => author === this.#world.bot && type !== MESSAGE.threadStarter)
      .map((message) => {
        const seen = { ...read(message), spot };
        this.#shown.set(seen, { message, rows: message.components });
        return seen;
      });
  }

  whispers(person: string) {
    const { messages = [], openedByBot } = this.#world.dms.get(person) ?? {};
    const inDm = messages.filter(
      ({ id, author }) => author === this.#world.bot && openedByBot && BigInt(id) > BigInt(openedByBot),
    );
    return [...this.#interactions.whispers.filter((each) => each.person === person), ...inDm]
      .sort((a, b) => Number(BigInt(a.id) - BigInt(b.id)))
      .map(({ content }) => visible(content));
  }

  dmOf(person: string): Spot | undefined {
    const channel = this.#world.dms.get(person);
    return channel && { channel: channel.id };
  }

  threadUnder({ id, spot }: Seen): Spot {
    return { channel: spot.channel, thread: id };
  }

  connections() {
    return this.#gateway.connections();
  }

  async close() {
    this.#gateway.close();
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  // The rest is Discord's own.

  /** Posts as a person, or as another app, and returns the message's id. Starts the thread if need be. */
  write(person: string | undefined, spot: Spot, content: string, options: WriteOptions = {}) {
    const { replyTo, ping = true, ...draft } = options;
    const world = this.#world;
    const author = this.#author(person);
    if (spot.thread && !world.channels.has(spot.thread)) {
      const starter = world.message(world.channel(spot.channel), spot.thread);
      this.#activity.startThread(starter, author, "Thread", draft.at);
    }
    const channel = world.channel(spot.thread ?? spot.channel);
    return this.#activity.post(channel, author, {
      ...draft,
      content,
      repliesTo: replyTo ? world.message(channel, replyTo) : undefined,
      allowed: { parse: ["users", "roles", "everyone"], users: [], roles: [], replied_user: ping },
    }).id;
  }

  forumPost(person: string | undefined, channel: string, name: string, content: string) {
    const owner = this.#author(person);
    const thread = this.#world.addChannel({
      type: CHANNEL.publicThread,
      name,
      parent: this.#world.channel(channel),
      owner,
    });
    this.#activity.announceChannel("CREATE", thread);
    this.#activity.post(thread, owner, { content }, { id: thread.id });
    return { channel, thread: thread.id };
  }

  editMessage(spot: Spot, id: string, content: string) {
    this.#activity.edit(this.#message(spot, id), { content });
  }

  addPreview(spot: Spot, id: string, embed: object) {
    this.#activity.addEmbeds(this.#message(spot, id), [embed]);
  }

  purge(spot: Spot, ids: string[]) {
    this.#activity.removeInBulk(
      this.#channel(spot),
      ids.map((id) => this.#message(spot, id)),
    );
  }

  linkTo(spot: Spot, id: string) {
    const channel = this.#channel(spot);
    return `https://discord.com/channels/${channel.recipient ? "@me" : this.workspace}/${channel.id}/${id}`;
  }

  setNickname(person: string, nick: string) {
    this.#world.user(person).nick = nick;
  }

  /** As in "/errand ask". Resolves with whether the bot responded in time. */
  slash(person: string, spot: Spot, line: string, values: Record<string, string> = {}) {
    return this.#interactions.use(
      this.#world.user(person),
      this.#channel(spot),
      this.#commands.slash(line, values),
    );
  }

  /** Chooses a command on a message's menu, and fills in its form. The message comes whole, whatever the intents. */
  useMenu(person: string, spot: Spot, id: string, name: string, typed: Typed) {
    const data = this.#commands.menu(name, id, messageJson(this.#world, this.#message(spot, id), true));
    return this.#interactions.use(this.#world.user(person), this.#channel(spot), data, typed);
  }

  /** As another program with the application's token would. */
  registerCommand(command: object) {
    this.#commands.upsert(this.botId, command);
  }

  commandNames() {
    return this.#commands.all.map(({ name }) => name);
  }

  changeApplication(fields: object) {
    Object.assign(this.#world.application, fields);
  }

  setBotPermissions(permissions: Permission[]) {
    this.#world.botRole.permissions = permissions;
  }

  openDm(person: string): Spot {
    return { channel: this.#world.openDm(person).id };
  }

  startPrivateThread(person: string, channel: string) {
    const fields = { name: "Private", parent: this.#world.channel(channel), owner: this.#world.user(person) };
    const thread = this.#world.addChannel({
      ...fields,
      type: CHANNEL.privateThread,
      invited: [person, this.botId],
    });
    return { channel, thread: this.#activity.announceChannel("CREATE", thread).id };
  }

  /** Undefined if there is no such channel or thread. */
  nameOf(channel: string) {
    return this.#world.channels.get(channel)?.name;
  }

  archive(thread: string, { locked = false, at = Date.now() } = {}) {
    this.#world.channel(thread).locked = locked;
    this.#activity.setArchived(this.#world.channel(thread), true, at);
  }

  forbidThreads(channel: string) {
    this.setOverwrites(channel, { [this.workspace]: { deny: ["createThreads"] } });
  }

  /** By role or person. The server's id stands for everyone. */
  setOverwrites(channel: string, overwrites: Record<string, Overwrite>) {
    this.#world.channel(channel).overwrites = overwrites;
    this.#activity.announceChannel("UPDATE", this.#world.channel(channel));
  }

  deleteMessage(spot: Spot, id: string) {
    this.#activity.remove(this.#message(spot, id));
  }

  closeDms(person: string) {
    this.#world.openDm(person).closed = true;
  }

  timeOut(person: string, until: number) {
    this.#world.user(person).timedOutUntil = until;
  }

  /** The addresses of attachments that have been given out stop working. */
  expireFileUrls() {
    this.#world.cdn.expireUrls();
  }

  leaveServer(person: string) {
    this.#world.members.delete(person);
  }

  /** As if a quarter of an hour had passed: nonces are forgotten, and interaction tokens are void. */
  expireNoncesAndTokens() {
    this.#nonces.clear();
    this.#interactions.expireTokens();
  }

  /** The present connections stay open, and carry nothing more. */
  goSilent() {
    this.#gateway.goSilent();
  }

  /** Closes every connection. Unless it is resumable, what happens before the next one is missed. */
  disconnect({ code = 4000, resumable = true } = {}) {
    this.#gateway.disconnect(code, resumable);
  }

  setNewConnections(fate: Gateway["newcomers"]) {
    this.#gateway.newcomers = fate;
  }

  /** Sends any event to every session. */
  dispatch(name: string, data: object) {
    this.#gateway.dispatch({ name, intent: INTENT.none, data: () => data });
  }

  /** Counts a route, as in "POST /channels/:id/typing", or "DOWNLOAD", "CONNECT", "IDENTIFY" or "RESUME". */
  calls(name: string) {
    return this.#calls.get(name) ?? 0;
  }

  #channel(spot: Spot) {
    return this.#world.channel(spot.thread ?? spot.channel);
  }

  #message(spot: Spot, id: string) {
    return this.#world.message(this.#channel(spot), id);
  }

  #author(person: string | undefined) {
    return person ? this.#world.user(person) : this.#world.otherApp;
  }
}
