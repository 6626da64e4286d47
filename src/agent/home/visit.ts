import type { Visitor } from "../../ports/home.js";
import { memberOf } from "../access/look-up.js";
import { groupCandidates, refusePerson, refusePlace } from "../access/rules.js";
import { isReport, REPORTS } from "../commands/index.js";
import { bareWords } from "../commands/parse.js";
import { conversationIdOf } from "../ids.js";
import { loadConversation } from "../runtime/format.js";
import type { Services } from "../runtime/services.js";
import type { Asker } from "../turn/state.js";

/** A visitor passes the same access rules as the writer of a message. */
export async function admitVisitor(
  { person, place, address }: Visitor,
  services: Pick<Services, "settings" | "adapters" | "log">,
): Promise<Asker | { refusal: string }> {
  const { settings } = services;
  const lookUp = { platform: place.platform, candidates: groupCandidates(settings), fresh: false };
  const requester = await memberOf(person, lookUp, services);
  const refusal = refusePerson(settings, requester) ?? refusePlace(settings, requester, place);
  return refusal ? { refusal } : { id: "", requester, place, address };
}

/** Such a command changes nothing, so it needs no turn. */
export async function reportTo(visitor: Visitor, command: string, services: Services): Promise<string> {
  const asker = await admitVisitor(visitor, services);
  if ("refusal" in asker) return asker.refusal;
  const name = bareWords(command);
  const { conversation } = await loadConversation(services.store, conversationIdOf(visitor.place));
  const reply = await REPORTS[isReport(name) ? name : "help"](asker, {
    ...services,
    current: () => conversation,
  });
  return reply.markdown;
}
