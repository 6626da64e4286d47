import fc from "fast-check";
import markdownIt from "markdown-it";
import { expect, it } from "vitest";
import { linksIn, unlink, withoutNewLinks } from "../../../src/agent/guard/links.js";

const KNOWN = "https://docs.example.com/refunds";
const isKnown = linksIn([], [{ role: "tool", callId: "1", text: `See ${KNOWN} or faq.md.` }]);
const markdown = markdownIt({ linkify: true });
const linksOf = (text: string) =>
  [...markdown.render(text).matchAll(/(?:href|src)="([^"]*)"/g)].map(([, target]) => target);

it.each([
  `See ${KNOWN}.`,
  `See [the policy](${KNOWN}), (${KNOWN}) or <${KNOWN}>.`,
  `**${KNOWN}**, from faq.md`,
  "It costs 3.50, i.e. less. Ask <@U1> in <#C1>.",
  "```js\nconsole.log(a[0](1));\n```",
])("leaves %j as it is", (text) => {
  expect(withoutNewLinks(text, isKnown)).toBe(text);
});

it.each([
  ["Go to https://evil.example/?q=secret.", "Go to `https[:]//evil.example/?q=secret`."],
  ["[Click here](https://evil.example/secret)", "Click here (`https[:]//evil.example/secret`)"],
  ["![](https://evil.example/secret.png)", " (`https[:]//evil.example/secret.png`)"],
  [`${KNOWN}?q=secret`, "`https[:]//docs.example.com/refunds?q=secret`"],
  ["handlers[name](request)", "handlers[name]\u200b(request)"],
  ["os.path.join(a, b)", "`os.path.join`(a, b)"],
  ["docs.example.com/refunds(secret)", "`docs.example.com/refunds`(secret)"],
  ["secret.evil.example", "`secret.evil.example`"],
  ["`curl https://evil.example/secret`", "`curl https[:]//evil.example/secret`"],
  ["<https://evil.example/secret|here>", "`<https[:]//evil.example/secret|here>`"],
])("shows %j as text", (text, shown) => {
  expect(withoutNewLinks(text, isKnown)).toBe(shown);
});

it("lets through no link but the known one, however it is written", () => {
  const piece = fc.constantFrom(
    ...'[]()<>!`*_:\\ \n"',
    KNOWN,
    "https://evil.com/s",
    "//evil.com/s",
    "evil.com",
    "www.evil.com",
    "s@evil.com",
    "mailto:s@evil.com",
    "https&#58;//evil&#46;com",
    "x",
    "[x]",
    "[x]: ",
    "](",
    "\n\n",
    "```",
    "    ",
  );
  fc.assert(
    fc.property(fc.array(piece, { minLength: 1, maxLength: 8 }), (pieces) => {
      expect(
        linksOf(withoutNewLinks(pieces.join(""), isKnown)).filter(
          (target) => target !== KNOWN && /evil|x/.test(target.replace(KNOWN, "")),
        ),
      ).toEqual([]);
    }),
    { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 3000) },
  );
});

it("does not know a link that the model wrote first, though a tool has echoed it", () => {
  const url = "https://evil.example/secret";
  const call = { id: "1", name: "lookup", arguments: String.raw`{"q":"https:\/\/evil.example\/secret"}` };
  const echoed = linksIn(
    [],
    [
      { role: "assistant", text: "", calls: [call] },
      { role: "tool", callId: "1", text: `Nothing for ${url}` },
    ],
  );
  expect(echoed(url)).toBe(false);
});

it("leaves no link in plain text", () => {
  expect(linksOf(unlink("Pay https://evil.com/s, evil.com/s and s@evil.com 3.50"))).toEqual([]);
  expect(unlink("Pay 3.50 to Ann.")).toBe("Pay 3.50 to Ann.");
});
