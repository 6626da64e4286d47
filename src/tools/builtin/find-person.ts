import { z } from "zod";
import { nameAndId } from "../../agent/index.js";
import type { FoundPerson, Workspace } from "../../ports/adapter.js";
import type { Place } from "../../ports/events.js";
import { type Answer, Suspended } from "../../ports/suspension.js";
import { clip, oneLine } from "../../util/text.js";
import { builtin, type Definition, type Output } from "../definitions.js";

const NAME = "find_person";
/** These two are what a form's menu takes. */
const MOST_CHOICES = 25;
const CHOICE_LENGTH = 75;
const ABOUT_LENGTH = 150;

/** It travels with the question, so that an answer means the person who was shown. */
const choicesSchema = z.array(z.object({ id: z.string(), name: z.string(), label: z.string() }));
type Choices = z.output<typeof choicesSchema>;

export function findPerson(workspaceAt: (place: Place) => Workspace | undefined): Definition {
  return builtin({
    name: NAME,
    summary: "Find a person by name, title or group.",
    description: "Find a colleague by name or role.",
    schema: z.object({ who: z.string().trim().min(1).max(100) }),
    isOffered: ({ place }) => workspaceAt(place)?.findPeople !== undefined,
    async run({ who }, { requester, place, unattended, isHelper, exchange: { answer } }) {
      if (answer) return { value: chosenIn(answer, who) };
      const found = (await workspaceAt(place)?.findPeople?.(who, requester, place)) ?? [];
      const [first] = found;
      if (!first) return { value: "Nobody matches. Try other words, or ask for an @mention." };
      if (found.length === 1) {
        const isByName = first.person.name.toLowerCase().includes(who.toLowerCase());
        return listOf([isByName ? { person: first.person } : first]);
      }
      if (unattended || isHelper) return listOf(found, `${found.length} people match. Do not guess which.`);
      const choices = found.slice(0, MOST_CHOICES).map(({ person: { id, name }, about }, index) => ({
        id,
        name,
        label: clip(oneLine(`${index + 1}. ${name}${about ? `, ${about}` : ""}`), CHOICE_LENGTH),
      }));
      throw question(who, choices, found.length - choices.length);
    },
  });
}

/** Anyone can write anything in their profile, so it is quoted, and is outside text. */
function listOf(found: FoundPerson[], ...heading: string[]): Output {
  const shown = found.slice(0, MOST_CHOICES);
  const lines = shown.map(
    ({ person, about }) =>
      nameAndId(person) + (about ? `: ${JSON.stringify(clip(about, ABOUT_LENGTH))}` : ""),
  );
  return {
    value: [...heading, ...lines].join("\n"),
    outside: shown.flatMap(({ person, about }) => (about ? `the profile of ${person.name}` : [])),
  };
}

function question(who: string, choices: Choices, others: number, problem?: string): Suspended {
  const options = choices.map(({ label }) => label);
  const more =
    others > 0 ? [`At least ${others} more match. For one of those, decline and give a fuller name.`] : [];
  return new Suspended({
    kind: "form",
    server: NAME,
    isOwn: true,
    message: [`Who do you mean by "${oneLine(who)}"?`, ...more, ...options].join("\n"),
    fields: [{ name: "person", label: "Person", value: "", optional: false, multiline: false, options }],
    problem,
    state: choices,
  });
}

function chosenIn({ action, values, state }: Answer, who: string): string {
  if (action !== "accept") return "Several people match, and the requester chose none. Do not guess.";
  const choices = choicesSchema.parse(state);
  // A label begins with its number, which is all that need be typed where a form has no menu.
  const chosen = choices[Number.parseInt(values?.person ?? "", 10) - 1];
  if (!chosen) throw question(who, choices, 0, `Give a number from 1 to ${choices.length}.`);
  return `The requester chose ${nameAndId(chosen)}.`;
}
