import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { MessageOptions, Seen, Spot, Typed, Upload, Workplace } from "../workplace.js";
import { escapeText, read, type View } from "./blocks.js";
import { Dispatcher, SIGNING_SECRET } from "./dispatcher.js";
import { fileOnWire, serveFile } from "./files.js";
import { inputsIn, stateOf } from "./forms.js";
import { MANIFEST, type Manifest } from "./manifest.js";
import type { Context } from "./method.js";
import {
  APP,
  BOT_TOKEN,
  BOT_USER,
  type Channel,
  type Message,
  type StoredFile,
  TEAM,
  Team,
  type User,
} from "./team.js";
import { APP_TOKEN, WebApi } from "./web-api.js";

export interface SlackOptions {
  mode?: "socket" | "http";
  /** Answers 429 beyond Slack's rate tiers. */
  enforceRates?: boolean;
  /** Gives the origin that it goes by, for its own. */
  publish?(origin: string): string;
}

const MESSAGE_EVENTS = { channel: "channels", group: "groups", im: "im", mpim: "mpim" };

/** As Slack's composer sends it: escaped, with mentions kept and addresses turned into links. */
function compose(typed: string) {
  return escapeText(typed)
    .replace(/&lt;([@#]\w+)&gt;/g, "<$1>")
    .replace(/https?:\/\/\S*[\w/]|\b[\w.+-]{1,64}@[\w-]+\.[\w.]*\w|\b[\w-]{1,63}\.(?:com|org)\b/g, (link) => {
      if (link.includes("://")) return `<${link}>`;
      return `<${link.includes("@") ? "mailto:" : "http://"}${link}|${link}>`;
    });
}

export class SlackStandIn implements Workplace {
  readonly platform = "slack";
  readonly workspace = TEAM;
  readonly botUser = BOT_USER;
  readonly env: Record<string, string> = { SLACK_BOT_TOKEN: BOT_TOKEN };
  faults: Workplace["faults"];
  /** Awaited with the body of each request for a new message, which is stamped and shown only afterwards. */
  beforePost: ((body: string) => unknown) | undefined;
  /** The bot token's scopes: at first, those of the manifest. */
  readonly scopes = new Set<string>(MANIFEST.oauth_config.scopes.bot);
  /** Call counts, refusals and rate limits. */
  readonly api: WebApi;
  /** Connections and acknowledgements. */
  readonly events = new Dispatcher();
  readonly #team = new Team();
  readonly #triggers: Context["triggers"] = new Map();
  readonly #server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
    const isApi = request.url?.startsWith("/api/");
    const served = isApi ? this.api.serve(request, response) : serveFile(request, response, this.#context);
    served.catch(() => response.destroy());
  });
  readonly #context: Context;
  #lastView: View | undefined;
  /** Only after `install`, since the suites that platforms share use guests and Stop in one app. */
  #shutsGuestsOut = false;
  #repeat: () => unknown = () => {};

  constructor(private readonly options: SlackOptions) {
    this.#context = {
      team: this.#team,
      scopes: this.scopes,
      triggers: this.#triggers,
      origin: () => this.#origin,
      socketUrl: () => `${this.#origin.replace("http", "ws")}/link`,
      echo: (message, subtype) => this.#echo(message, subtype),
    };
    this.api = new WebApi(this.#context, options.enforceRates ?? false, async (action, args) => {
      if (action === "post") await this.beforePost?.(JSON.stringify(args));
      return this.faults?.(action);
    });
    this.#server.on("upgrade", (request, stream, head) => this.events.upgrade(request, stream, head));
  }

  async listen() {
    await once(this.#server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
    this.env.SLACK_API_URL = `${this.#origin}/api/`;
    if (this.options.mode === "http") this.env.SLACK_SIGNING_SECRET = SIGNING_SECRET;
    else this.env.SLACK_APP_TOKEN = APP_TOKEN;
  }

  async close() {
    this.events.close();
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  get violations() {
    return this.api.violations;
  }

  /** Makes the app anew from this manifest. */
  install(manifest: Manifest) {
    this.#team.manifest = manifest;
    this.#shutsGuestsOut = manifest.features.agent_view !== undefined;
    this.scopes.clear();
    for (const scope of manifest.oauth_config.scopes.bot) this.scopes.add(scope);
  }

  /** `team` makes them a Slack Connect outsider. */
  addPerson(name: string, options: { timeZone?: string; guest?: boolean; team?: string } = {}) {
    const id = this.#team.newId("U");
    const { timeZone: tz, guest: is_restricted, team: team_id = TEAM } = options;
    this.#team.users.set(id, { id, name, tz, is_restricted, team_id });
    return id;
  }

  setGroup(handle: string, users: string[]) {
    const known = [...this.#team.groups.values()].find((group) => group.handle === handle);
    const id = known?.id ?? this.#team.newId("S");
    this.#team.groups.set(id, { id, handle, users });
    return id;
  }

  addChannel(name: string, type: Channel["type"] = "channel") {
    return this.#team.addChannel(name, type);
  }

  deleteChannel(channel: string) {
    this.#team.channels.delete(channel);
  }

  restrictChannel(channel: string, members: string[]) {
    Object.assign(this.#team.channel(channel), {
      type: "group",
      restricted: true,
      members: new Set(members),
    });
  }

  /** Sets further fields of a channel's wire form, such as `is_archived`. */
  changeChannel(channel: string, extra: object) {
    this.#team.channel(channel).extra = extra;
  }

  changePerson(person: string, fields: Partial<User>) {
    Object.assign(this.#team.users.get(person) ?? {}, fields);
  }

  changeFile(id: string, fields: Partial<StoredFile>) {
    Object.assign(this.#team.files.get(id) ?? {}, fields);
  }

  /** The bot of the app with this name. */
  app(name: string) {
    return this.#team.app(name);
  }

  async mention(person: string, channel: string, text: string, options: MessageOptions = {}): Promise<Spot> {
    return { channel, thread: this.#type(person, { channel }, `<@${BOT_USER}> ${text}`, options) };
  }

  async dm(person: string, text: string, options: MessageOptions = {}): Promise<Spot> {
    const spot = { channel: this.#team.openDm(person) };
    this.#type(person, spot, text, options);
    return spot;
  }

  async startThread(person: string | undefined, channel: string, text: string): Promise<Spot> {
    return { channel, thread: this.postRaw(person, { channel }, compose(text)) };
  }

  async appPost(appName: string, channel: string, text: string): Promise<Spot> {
    const bot_profile = this.#team.app(appName);
    const { id: bot_id, app_id } = bot_profile;
    const extra = { bot_id, app_id, bot_profile, attachments: [{ text: compose(text) }] };
    return { channel, thread: this.postRaw(undefined, { channel }, "", extra) };
  }

  async say(person: string, spot: Spot, text: string, options: MessageOptions & { mention?: boolean } = {}) {
    this.#type(person, spot, options.mention ? `<@${BOT_USER}> ${text}` : text, options);
  }

  /** Posts text in wire form, with any further fields. With no person, another app posts. Returns the ts. */
  postRaw(person: string | undefined, { channel, thread }: Spot, text: string, extra?: object) {
    const { members, restricted } = this.#team.channel(channel);
    if (person && restricted && !members.has(person)) throw new Error(`${person} may not post in ${channel}`);
    if (this.#shutsGuestsOut && this.#team.users.get(person ?? "")?.is_restricted) {
      throw new Error("A guest cannot use an app that has the agent feature");
    }
    if (person) members.add(person);
    const author = person
      ? { user: person, extra }
      : { bot_id: "B0MONITOR", extra: { bot_profile: { name: "Monitor" }, ...extra } };
    const message = this.#team.add({ channel, thread_ts: thread, text, ...author });
    const events = this.#messageEvents(message);
    if (text.includes(`<@${BOT_USER}>`) && !channel.startsWith("D")) {
      const mention = { ...this.#team.onWire(message), type: "app_mention", channel, event_ts: message.ts };
      // Slack sends the two in either order.
      events.splice(Number(message.ts.at(-1)) % 2, 0, mention);
    }
    this.sendEvents(...events);
    return message.ts;
  }

  /** Its writer changes a message to this text, in wire form. */
  editMessage(channel: string, ts: string, text: string) {
    const message = this.#team.message(channel, ts);
    const edited = { user: message.user, ts: this.#team.newTs() };
    const events = this.#change(message, { text, extra: { ...message.extra, edited } });
    if (text.includes(`<@${BOT_USER}>`))
      events.push({ ...this.#team.onWire(message), type: "app_mention", channel });
    this.sendEvents(...events);
  }

  /** Slack adds previews to a message that it has already sent. */
  unfurl(channel: string, ts: string, attachments: object[]) {
    const message = this.#team.message(channel, ts);
    this.sendEvents(...this.#change(message, { extra: { ...message.extra, attachments } }));
  }

  /** Its writer deletes a message. One that has replies leaves a tombstone. */
  retractMessage(channel: string, ts: string) {
    const message = this.#team.message(channel, ts);
    if (this.#team.channel(channel).threads.get(ts)?.length) {
      const tombstone = {
        text: "This message was deleted.",
        user: "USLACKBOT",
        extra: { subtype: "tombstone" },
      };
      return this.sendEvents(...this.#change(message, tombstone));
    }
    const [event] = this.#messageEvents(message, "message_deleted");
    this.sendEvents({
      ...event,
      message: undefined,
      deleted_ts: ts,
      previous_message: this.#team.onWire(message),
    });
    this.#team.remove(message);
  }

  /** A file as a message would list it. */
  addFile(upload: Upload, extra?: object) {
    const file = { ...upload, id: this.#team.newId("F"), extra };
    this.#team.files.set(file.id, file);
    return fileOnWire(file, this.#context.origin());
  }

  /** Opens a tab of the app, and gives the person's DM. */
  openTab(person: string, tab: "home" | "messages"): Spot {
    const channel = this.#team.openDm(person);
    const event = { type: "app_home_opened", user: person, channel, tab, event_ts: this.#team.newTs() };
    if (this.#isSubscribed(event.type)) this.sendEvents(event);
    return { channel };
  }

  home(person: string) {
    const { text, actions } = read(this.#team.homes.get(person)?.blocks ?? []);
    return { text, buttons: actions.map(([label]) => label) };
  }

  /** Presses the first button with this label on the Home tab. Such a click names no channel or message. */
  clickHome(person: string, label: string, typed?: Typed) {
    const view = this.#team.homes.get(person);
    const action = read(view?.blocks ?? []).actions.find(([shown]) => shown === label)?.[1];
    if (!action) throw new Error(`No button "${label}" on the Home tab`);
    const actions = [{ ...action, action_ts: this.#team.newTs() }];
    return this.#press(person, { type: "block_actions", container: { type: "view" }, view, actions }, typed);
  }

  /** Picks a shortcut from a message's menu, and fills in its form. */
  useShortcut(person: string, name: string, channel: string, ts: string, typed: Typed) {
    const shortcut = this.#team.manifest.features.shortcuts?.find((each) => each.name === name);
    if (shortcut?.type !== "message" || !this.scopes.has("commands"))
      throw new Error(`No shortcut "${name}"`);
    const message = this.#team.onWire(this.#team.message(channel, ts));
    const { callback_id } = shortcut;
    return this.#press(
      person,
      { type: "message_action", callback_id, channel: { id: channel }, message },
      typed,
    );
  }

  suggestedPrompts({ channel }: Spot) {
    return this.#team.prompts.get(channel);
  }

  /** Sends these as they are, each inside an `event_callback`. */
  sendEvents(...events: object[]) {
    const payloads = events.map((event) => this.#callback(event));
    this.#repeat = () => {
      for (const payload of payloads) this.events.event(payload);
    };
    this.#repeat();
  }

  async click(person: string, seen: Seen, label: string, typed?: Typed) {
    const { channel } = seen.spot;
    const action = { ...this.#team.actionOf(seen, label), action_ts: this.#team.newTs() };
    const stored = this.#team.channels.get(channel)?.messages.get(seen.id);
    const message = stored ? this.#team.onWire(stored) : { ts: seen.id, thread_ts: seen.spot.thread };
    const container = {
      type: "message",
      message_ts: seen.id,
      channel_id: channel,
      thread_ts: message.thread_ts,
    };
    const payload = {
      type: "block_actions",
      container,
      channel: { id: channel },
      message,
      actions: [action],
    };
    return this.#press(person, payload, typed);
  }

  lastForm() {
    return this.#lastView ? inputsIn(this.#lastView) : [];
  }

  async repeatLastEvent() {
    await this.#repeat();
  }

  /** Presses Slack's own Stop button. In a DM with no `thread` given, that of the latest thread. */
  async pressStop(person: string, spot: Spot) {
    const thread_ts = this.latestThread(spot);
    const live = this.#endStreams({ channel: spot.channel, thread: thread_ts }, "halted");
    const event = { type: "agent_session_stopped", channel: spot.channel, thread_ts, user: person };
    if (!this.#isSubscribed(event.type)) throw new Error("The manifest does not ask for a Stop button");
    this.sendEvents({ ...event, streaming_message_ts: live, event_ts: this.#team.newTs() });
  }

  /** Ends the live streams there, as Slack does after about five minutes. */
  expireStreams(spot: Spot) {
    this.#endStreams(spot, "expired");
  }

  disableStreaming() {
    this.api.refusals.set("chat.startStream", "channel_type_not_supported");
  }

  failValidationOf(blockType: string) {
    this.#team.refusedBlocks.add(blockType);
  }

  /** Removes a message, as an admin might. */
  deleteMessage(channel: string, ts: string) {
    this.#team.remove(this.#team.message(channel, ts));
  }

  /** In HTTP mode: a bot's full request URL. Several take turns. */
  deliverTo(url: string) {
    this.events.addUrl(url);
  }

  /** How often these Web API methods were called; with none named, all of them. */
  calls(...methods: string[]) {
    const names = methods.length > 0 ? methods : [...this.api.calls.keys()];
    return names.reduce((sum, name) => sum + (this.api.calls.get(name) ?? 0), 0);
  }

  /** The agent session's status: "processing" shows as working, with a Stop button. */
  status(spot: Spot) {
    return this.#team.statuses.get(`${spot.channel}:${this.latestThread(spot)}`);
  }

  /** The spot's own thread, or else the latest there. */
  latestThread({ channel, thread }: Spot) {
    return thread ?? this.#team.channel(channel).threads.get("")?.at(-1)?.ts;
  }

  messages(spot: Spot) {
    return this.#team.botMessages(spot).map((message) => this.#team.view(message));
  }

  dmOf(person: string): Spot | undefined {
    const channel = this.#team.dmId(person);
    return this.#team.channels.has(channel) ? { channel } : undefined;
  }

  /** Slack has no such setting for one person: this is an app whose Messages tab is off. */
  closeDms(person: string) {
    this.#team.closedDms.add(this.#team.dmId(person));
  }

  threadUnder({ spot, id }: Seen): Spot {
    return { channel: spot.channel, thread: id };
  }

  whispers(person: string) {
    return this.#team.whispers.get(person) ?? [];
  }

  connections() {
    return this.events.connections;
  }

  get #origin() {
    const own = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this.options.publish?.(own) ?? own;
  }

  /** As a workspace can. */
  limitFiles(bytes: number) {
    this.#team.maxFileBytes = bytes;
  }

  #type(person: string, spot: Spot, text: string, { files: uploads = [] }: MessageOptions) {
    const files = uploads.map((upload) => this.addFile(upload));
    const extra = files.length > 0 ? { subtype: "file_share", files } : undefined;
    return this.postRaw(person, spot, compose(text), extra);
  }

  #endStreams(spot: Spot, state: "expired" | "halted") {
    const live = this.#team.botMessages(spot).filter((message) => message.stream?.state === "live");
    for (const message of live) this.#team.endStream(message, state);
    return live.map((message) => message.ts);
  }

  #messageEvents(message: Message, subtype?: string): object[] {
    const { id: channel, type: channel_type } = this.#team.channel(message.channel);
    if (!this.#isSubscribed(`message.${MESSAGE_EVENTS[channel_type]}`)) return [];
    const wire = this.#team.onWire(message);
    const event = subtype ? { type: "message", subtype, ts: this.#team.newTs(), message: wire } : wire;
    return [{ ...event, channel, channel_type, event_ts: event.ts }];
  }

  #isSubscribed(event: string) {
    return this.#team.manifest.settings.event_subscriptions.bot_events.includes(event);
  }

  #change(message: Message, fields: Partial<Message>): object[] {
    const previous_message = this.#team.onWire(message);
    const events = this.#messageEvents(Object.assign(message, fields), "message_changed");
    return events.map((event) => ({ ...event, previous_message }));
  }

  /** With `typed`, it waits for the form that the interaction opens, and submits it. */
  async #press(person: string, payload: object, typed: Typed | undefined) {
    const trigger_id = this.#team.newId("trigger.");
    const form = new Promise<View | undefined>((opened) => {
      this.#triggers.set(trigger_id, { at: Date.now(), opened });
      if (typed !== undefined) setTimeout(opened, 3500, undefined).unref();
    });
    const acked = await this.#interact(person, { ...payload, trigger_id });
    if (typed === undefined || !acked) return acked;
    const view = await form;
    return view ? this.#submit(person, view, typed) : false;
  }

  #echo(message: Message, subtype?: string) {
    for (const event of this.#messageEvents(message, subtype)) this.events.event(this.#callback(event));
  }

  #callback(event: { user?: string }) {
    return {
      type: "event_callback",
      // In a Connect channel this can be the writer's team.
      team_id: this.#team.users.get(event.user ?? "")?.team_id ?? TEAM,
      api_app_id: APP,
      event_id: this.#team.newId("Ev"),
      event_time: Math.floor(Date.now() / 1000),
      authorizations: [{ team_id: TEAM, user_id: BOT_USER, is_bot: true }],
      event,
    };
  }

  #interact(person: string, fields: object) {
    const { name, team_id } = this.#team.users.get(person) ?? {};
    const user = { id: person, username: name, name, team_id };
    const send = () => this.events.interaction({ api_app_id: APP, team: { id: TEAM }, user, ...fields });
    this.#repeat = send;
    return send();
  }

  #submit(person: string, view: View, typed: Typed) {
    this.#lastView = view;
    const state = stateOf(view, typed);
    return this.#interact(person, {
      type: "view_submission",
      view: { ...view, id: this.#team.newId("V"), state },
    });
  }
}

export async function startSlack(options: SlackOptions = {}): Promise<SlackStandIn> {
  const slack = new SlackStandIn(options);
  await slack.listen();
  return slack;
}
