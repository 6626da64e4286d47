import { expect, test } from "vitest";
import { loadEnvironment } from "../../src/config/environment.js";
import { proxiesIn } from "../../src/config/proxies.js";
import { proxyFor, withProxyVariables } from "../../src/util/proxy/index.js";
import { blankSecrets } from "../../src/util/secrets.js";
import { botFolder } from "../cli/command.js";

const load = (file: string, env = {}) => loadEnvironment(botFolder({ ".env": file }), env);
const routeOf = (env: NodeJS.ProcessEnv, url: string) => proxyFor(proxiesIn(env), new URL(url))?.url;

test("either case is read, and the environment wins over .env in both", () => {
  expect(load("NO_PROXY=a.test").proxies).toBeUndefined();
  expect(load("https_proxy=file.test:1\nHTTPS_PROXY=\nno_proxy=A.test, <local>").proxies).toEqual({
    https: { variable: "https_proxy", url: "http://file.test:1" },
    bypass: ["a.test", "<local>"],
  });
  for (const [inFile, real] of [
    ["https_proxy", "HTTPS_PROXY"],
    ["HTTPS_PROXY", "https_proxy"],
  ] as const) {
    expect(load(`${inFile}=file.test`, { [real]: "real.test" }).proxies?.https.url).toBe("http://real.test");
  }
});

test.each([
  ["socks5://ann:hunter22@proxy.test:1080", "names a SOCKS proxy"],
  ["ftp://proxy.test", "must be a proxy's http:// or https:// address"],
  ["http://proxy.test/proxy.pac", "with no path"],
  ["http://proxy.test:port", "must be a proxy's"],
  ["http://ann:12/hunter22@proxy.test", "write / as %2F"],
])("%s is refused, and not quoted", (value, fault) => {
  const loading = () => load(`\nhttp_proxy=${value}`);
  expect(loading).toThrow(new RegExp(`\\.env:2: http_proxy .*${fault}`));
  expect(loading).not.toThrow("hunter22");
});

test("credentials are secrets in each spelling", () => {
  const { secrets } = load("HTTPS_PROXY=ann:p%40ssword@proxy.test\nhttp_proxy=http://a-token@proxy.test");
  const text = `p%40ssword p@ssword ${btoa("ann:p@ssword")} a-token proxy.test`;
  expect(blankSecrets(text, secrets)).toBe("[secret] [secret] [secret] [secret] proxy.test");
});

test("each scheme has its proxy, and HTTP_PROXY serves both when it is alone", () => {
  const [HTTP_PROXY, HTTPS_PROXY] = ["http://plain.test", "http://secure.test"];
  const routes = (env: NodeJS.ProcessEnv) =>
    ["http", "ws", "https", "wss"].map((scheme) => routeOf(env, `${scheme}://a.test`));
  expect(routes({ HTTP_PROXY, HTTPS_PROXY })).toEqual([HTTP_PROXY, HTTP_PROXY, HTTPS_PROXY, HTTPS_PROXY]);
  expect(routes({ HTTPS_PROXY })).toEqual([undefined, undefined, HTTPS_PROXY, HTTPS_PROXY]);
  expect(routes({ HTTP_PROXY })).toEqual(Array(4).fill(HTTP_PROXY));
});

test.each([
  [
    "",
    "localhost:11434 app.localhost 127.9.9.9 [::1] [::ffff:127.0.0.1] 0.0.0.0",
    "localhost.test 192.0.2.1",
  ],
  ["a.test,.b.test *.c.test", "a.test x.a.test a.test. b.test x.b.test x.c.test", "xa.test a.test.example"],
  ["a.test:8443,b.test:443", "a.test:8443 b.test", "a.test b.test:8443"],
  ["192.0.2.0/25,198.51.100.7,2.200,192.0.2.0/99", "192.0.2.9 198.51.100.7", "192.0.2.200 198.51.100.70"],
  [
    "2001:db8:1::/48,2001:db8::1,[2001:db8::2]:80",
    "[2001:db8:1::5] [2001:db8::1] [2001:db8::2]:80",
    "[2001:db8::2]",
  ],
  ["a.test,*", "b.test 192.0.2.1", ""],
])("NO_PROXY=%s", (NO_PROXY, direct, proxied) => {
  const hosts = `${direct} ${proxied}`.trim().split(" ");
  const isDirect = (host: string) => !routeOf({ HTTPS_PROXY: "proxy.test", NO_PROXY }, `https://${host}`);
  expect(hosts.filter(isDirect).join(" ")).toBe(direct);
});

test("a program's own variable replaces both spellings", () => {
  expect(withProxyVariables(proxiesIn({ HTTPS_PROXY: "proxy.test" }), { HTTPS_PROXY: "" })).toEqual({
    HTTPS_PROXY: "",
    NO_PROXY: "localhost,127.0.0.1,::1",
    no_proxy: "localhost,127.0.0.1,::1",
  });
});
