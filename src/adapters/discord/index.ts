import type { Adapter } from "../../ports/adapter.js";
import type { ConnectContext } from "../../ports/chat-platform.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Place } from "../../ports/events.js";
import type { Greeting } from "../../ports/home.js";
import type { Log } from "../../ports/log.js";
import { within } from "../../util/async.js";
import type { Proxies } from "../../util/proxy/index.js";
import { Api } from "./api.js";
import { download } from "./attachments.js";
import { catchUp } from "./catch-up.js";
import { register } from "./commands/definitions.js";
import { Delivery } from "./delivery.js";
import { Destinations } from "./destinations.js";
import { Directory } from "./directory.js";
import { Embeds } from "./embeds.js";
import { Gateway } from "./gateway.js";
import { History } from "./history.js";
import { isSnowflake, PLATFORM, parseHandle, timeOf } from "./ids.js";
import { Receiver } from "./intake.js";
import { linkTo } from "./links.js";
import { MessageReader } from "./messages.js";
import { nameOf } from "./names.js";
import { People } from "./people.js";
import { placeAt } from "./places.js";
import { Previews } from "./previews.js";
import { type Part, render } from "./render.js";
import { Sources } from "./sources.js";
import { Threads } from "./threads.js";
import { whisper } from "./whisper.js";

/** A slower registration goes on beside the bot. */
const REGISTRATION_WAIT_MS = 2000;

export interface DiscordOptions {
  token: string;
  /** The API's base, without a version or a final slash. */
  apiUrl?: string;
  proxies?: Proxies;
  log: Log;
  /** Whether a mention at the top of this server channel gets a reply, and no thread. */
  repliesInline: (place: Place) => boolean;
  refuseToRead?: ConnectContext["refuseToRead"];
  greeting: () => Greeting;
}

export function createDiscordAdapter(options: DiscordOptions): Adapter<Part> {
  const { token, apiUrl, log, repliesInline, greeting } = options;
  if (!/^[\x21-\x7e]+$/.test(token)) {
    throw new SetupError(
      "DISCORD_TOKEN is not a token. Copy it from the Bot page of Discord's Developer Portal.",
    );
  }
  const api = new Api(token, apiUrl, options.proxies);
  const gateway = new Gateway(api, log);
  const directory = new Directory(gateway.client, api);
  const reader = new MessageReader(directory, repliesInline);
  const threads = new Threads(api, directory, log);
  const delivery = new Delivery(api, directory, threads);
  const previews = new Previews(api, delivery);
  const history = new History(api, directory, gateway);
  const destinations = new Destinations(api, directory);
  const sources = new Sources(api, directory, options.refuseToRead);
  const embeds = new Embeds(directory, history, sources);
  const people = new People(api, directory);
  let receiver: Receiver | undefined;

  return {
    platform: PLATFORM,

    async start(intake) {
      receiver = new Receiver(intake, {
        api,
        gateway,
        directory,
        reader,
        delivery,
        embeds,
        people,
        history,
        sources,
        greeting,
        log,
      });
      try {
        await gateway.open(token, (event) => receiver?.receive(event));
      } catch (error) {
        await receiver.stop();
        throw error;
      }
      log.info({ messageContent: gateway.readsContent }, "Connected to Discord");
      const registering = register(api, gateway.client.application?.id ?? "").catch((error: unknown) =>
        log.warn(
          { error: messageOf(error) },
          "Could not register the Discord commands; the next start tries again",
        ),
      );
      await within(REGISTRATION_WAIT_MS, registering);
    },
    async stop() {
      await Promise.all([gateway.close(), receiver?.stop()]);
    },
    isReady: () => gateway.isReady(),

    // Discord's events carry their names, and it tells of neither time zones nor guests.
    describe: (message) => embeds.addTo(message),
    readThread: (message) => history.before(message),
    groupsOf: (person, candidates, { fresh }) => directory.groupsOf(person.id, candidates, fresh),

    takesBinaryFiles: true,
    render: (content) => render(content, directory),
    async post(parcel) {
      await previews.finish(parcel.key);
      return delivery.post(parcel);
    },
    timeOf(id) {
      const { messageId } = parseHandle(id);
      return isSnowflake(messageId) ? timeOf(messageId) : Number.NaN;
    },
    async edit({ key, part }, id) {
      await previews.finish(key);
      await delivery.edit(part, id);
    },
    remove: (_to, id) => delivery.remove(id),
    find: (_to, key, since) => delivery.find(key, since),
    preview: (parcel, id) => previews.show(parcel, id),
    whisper: (...note) => whisper({ api, directory, delivery }, ...note),
    showWorking: (to, signal) => threads.showTyping(to, signal),

    workspace: {
      readHistory: (place, address, range) => history.within(place, address, range),
      catchUp: (...request) => catchUp({ api, directory, history, sources }, ...request),
      findPeople: (words, requester, from) => people.find(words, requester, from),
      placeAt: (address) => placeAt(address, directory),
      destination: (requester, from, target) => destinations.resolve(requester, from, target),
      threadUnder: (place, _requester, handle) => destinations.threadUnder(place, handle),
      linkTo: async (place) => linkTo(place),
      nameOf: (id, from) => nameOf(directory, id, from),
      download: (attachment, maxBytes, signal) => download(api, attachment, maxBytes, signal),
    },
  };
}
