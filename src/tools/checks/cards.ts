import { type Json, valueAt } from "../../ports/json.js";
import { placeholdersIn } from "../cards/templates.js";
import type { CardParts } from "../cards/traits.js";
import type { Definition } from "../definitions.js";
import { type Catalogue, linkFaults } from "./links.js";
import { argumentAt } from "./schemas.js";

interface CardFault {
  key: keyof CardParts;
  /** Follows the key's name, and ends with the fix. */
  message: string;
}

/** What would keep these parts of a tool's cards from working. A function is taken on trust. */
export function cardFaults(
  { title, preview, subject, undo }: CardParts,
  { spec: { name }, validated }: Definition,
  catalogue: Catalogue,
): CardFault[] {
  const faults: CardFault[] = [];
  const add = (key: CardFault["key"], messages: string[]): void => {
    faults.push(...messages.map((message) => ({ key, message })));
  };
  if (typeof title === "string") add("title", placeholderFaults(title, validated()));
  if (Array.isArray(subject)) add("subject", subjectFaults(subject, validated()));
  if (typeof preview === "object") {
    add("preview", placeholderFaults(preview.args, validated()));
    add("preview", linkFaults("preview", preview, catalogue));
  }
  if (undo) {
    const args = typeof undo.args === "function" ? undefined : undo.args;
    add("undo", placeholderFaults(args ?? {}, validated(), { hasResult: true }));
    add("undo", linkFaults("undo", { tool: undo.tool, args }, catalogue));
    if (catalogue.traitsOf(name)?.effect === "read") {
      add("undo", [`is never offered, since ${name} is a read. Remove it, or make ${name} a write.`]);
    }
  }
  return faults;
}

function placeholderFaults(template: Json, parameters: unknown, { hasResult = false } = {}): string[] {
  return [...new Set(placeholdersIn(template))].flatMap((placeholder) => {
    const path = placeholder.split(".");
    if (path[0] === "result" && hasResult) return [];
    if (path[0] === "result" && !valueAt(parameters as Json, ["properties", "result"])) {
      return `uses {${placeholder}}, but only an undo has the call's result. Use one of the call's arguments.`;
    }
    const { fault } = argumentAt(parameters, path);
    const fix = hasResult ? "Correct it; a value from the call's result is {result.NAME}." : "Correct it.";
    return fault ? `uses {${placeholder}}, but ${fault}. ${fix}` : [];
  });
}

function subjectFaults(subject: string[], parameters: unknown): string[] {
  return subject.flatMap((path) => {
    const { fault } = argumentAt(parameters, path.split("."));
    return fault ? `names ${path}, but ${fault}. Correct it.` : [];
  });
}
