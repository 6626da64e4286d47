import { isObject, type Json, type JsonObject } from "../../ports/json.js";
import { isLongInteger } from "../../util/long-numbers.js";
import { partsOf } from "../schema-parts.js";

/** An argument that the transport writes as a number. */
export class LongNumber {
  constructor(readonly digits: string) {}

  toJSON(): string {
    return this.digits;
  }
}

/** The arguments as the server must get them. */
export function withLongNumbers(args: JsonObject, parameters: JsonObject): JsonObject {
  return mapLongNumbers(args, parameters, (digits) => new LongNumber(digits));
}

/** Replaces each long whole number that is held as text where the schema takes a number and no text. */
export function mapLongNumbers(
  args: JsonObject,
  parameters: JsonObject,
  replace: (digits: string) => unknown,
): JsonObject {
  function map(value: Json, schemas: (Json | undefined)[]): unknown {
    const forms = schemas
      .filter(isObject)
      .flatMap((schema) => partsOf(schema, parameters, ["allOf", "anyOf", "oneOf"]));
    if (Array.isArray(value)) {
      const schemasAt = (at: number) =>
        forms.map(({ prefixItems, items }) => (Array.isArray(prefixItems) && prefixItems[at]) || items);
      return value.map((item, at) => map(item, schemasAt(at)));
    }
    if (isObject(value)) {
      const schemasAt = (key: string) => forms.flatMap((form) => schemasOfProperty(form, key));
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, map(item, schemasAt(key))]));
    }
    return isLongInteger(value) && wantsNumber(forms) ? replace(value) : value;
  }
  return map(args, [parameters]) as JsonObject;
}

function schemasOfProperty(form: JsonObject, key: string): (Json | undefined)[] {
  const { properties, patternProperties, additionalProperties } = form;
  if (isObject(properties) && Object.hasOwn(properties, key)) return [properties[key]];
  const matching = Object.entries(isObject(patternProperties) ? patternProperties : {})
    .filter(([pattern]) => new RegExp(pattern, "u").test(key))
    .map(([, schema]) => schema);
  return matching.length > 0 ? matching : [additionalProperties];
}

/** A long number that the schema itself lists was rounded when it was read, so it can vouch for none. */
function wantsNumber(forms: JsonObject[]): boolean {
  const types = forms.flatMap((form) => ("enum" in form || "const" in form ? [] : (form.type ?? [])));
  return !types.includes("string") && (types.includes("integer") || types.includes("number"));
}
