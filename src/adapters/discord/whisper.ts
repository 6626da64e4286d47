import { setTimeout as sleep } from "node:timers/promises";
import { MessageFlags, RESTJSONErrorCodes, Routes } from "discord.js";
import type { Address } from "../../agent/ports/events.js";
import { type Api, isRefusal } from "./api.js";
import type { Delivery } from "./delivery.js";
import { hintsOf } from "./hints.js";
import { type Part, renderNotice } from "./render.js";

const TOKEN_LIFETIME_MS = 15 * 60_000;
const RESPONSE_DEADLINE_MS = 3000;
const RETRY_MS = 200;

interface Whisper {
  to: Address;
  personId: string;
  markdown: string;
  key: string;
}

/** Only a click can be answered in private. Anything else is answered in the open, without a ping. */
export async function whisper(
  api: Api,
  delivery: Delivery,
  { to, personId, markdown, key }: Whisper,
): Promise<void> {
  if (await followUp(api, to, renderNotice(markdown))) return;
  for (const [index, part] of renderNotice(`<@${personId}>\n${markdown}`).entries()) {
    await delivery.post({ to, key: `${key}:${index}`, part });
  }
}

/** False if the address has no token that Discord takes. */
async function followUp(api: Api, to: Address, parts: Part[]): Promise<boolean> {
  const { application, token, receivedAt } = hintsOf(to);
  const age = (): number => Date.now() - Number(receivedAt);
  if (!application || !token || age() > TOKEN_LIFETIME_MS) return false;

  for (const part of parts) {
    const body = { ...part, flags: part.flags | MessageFlags.Ephemeral };
    for (;;) {
      try {
        await api.call("post", Routes.webhook(application, token), { body, auth: false });
        break;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        // A click is stored before it is acknowledged, and its token works only after that.
        if (error.discordCode !== RESTJSONErrorCodes.UnknownWebhook || age() > RESPONSE_DEADLINE_MS)
          return false;
        await sleep(RETRY_MS);
      }
    }
  }
  return true;
}
