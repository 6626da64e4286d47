import type { AuditSearch, FieldTest } from "../../ports/store.js";

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
/** A string, or an object or a list that holds no other of its kind. */
const VALUE = String.raw`${STRING}|\{(?:[^"{}]|${STRING})*\}|\[(?:[^"[\]]|${STRING})*\]`;

type Sieve = (json: string) => boolean;

/** Whether a record may pass. Decoding takes longer, so it cuts values out of the text, and passes any in doubt. */
export function sieveOf({ tests = [], orWith }: AuditSearch): Sieve {
  const sieves = tests.map(sieveFor);
  const other = orWith && new RegExp(`"${orWith}":`);
  return (json) => {
    const failed = sieves.findIndex((passes) => !passes(json));
    if (failed < 0) return true;
    // It is the likeliest to fail the next one too.
    if (failed > 0) sieves.unshift(...sieves.splice(failed, 1));
    return !!other && other.test(json);
  };
}

function sieveFor(test: FieldTest): Sieve {
  const fields = "from" in test ? [test.field] : test.fields;
  const values = new RegExp(`"(?:${fields.join("|")})":(${VALUE})?`, "g");
  const passes = valueTest(test);
  return (json) => {
    values.lastIndex = 0;
    for (let found = values.exec(json); found; found = values.exec(json)) {
      const [, value] = found;
      if (value === undefined || value.includes("\\") || passes(value)) return true;
    }
    return false;
  };
}

function valueTest(test: FieldTest): Sieve {
  if ("from" in test) {
    return (value) => {
      const start = value.slice(1, test.to.length + 1);
      return start >= test.from && start <= test.to;
    };
  }
  const wanted = test.contains.toLowerCase();
  return (value) => value.toLowerCase().includes(wanted);
}
