import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { createLog, type LogOptions } from "../../src/config/log.js";

function capture(options: LogOptions) {
  const lines: Record<string, unknown>[] = [];
  const log = createLog({ ...options, destination: { write: (line) => lines.push(JSON.parse(line)) } });
  return { log, lines };
}

describe("the log", () => {
  it.each([
    [undefined, ["loud"]],
    ["debug", ["quiet", "loud"]],
  ] as const)("at level %s writes %j", (level, messages) => {
    const { log, lines } = capture({ level, secrets: [] });
    log.debug({}, "quiet");
    log.info({}, "loud");
    expect(lines.map(({ msg }) => msg)).toEqual(messages);
  });

  it("blanks a secret wherever and however it is written", () => {
    const secret = 'p"a\\ss/$&';
    const { log, lines } = capture({ secrets: ["", secret, `${secret}-longer`] });
    log.child({ bound: secret }).info(
      {
        deep: [{ [secret]: `${secret}-longer` }],
        body: JSON.stringify({ secret }),
        url: `redis://:${encodeURIComponent(secret)}@host`,
        err: new Error(secret),
      },
      `${secret} and ${secret}`,
    );
    expect(lines[0]).toMatchObject({
      bound: "[secret]",
      deep: [{ "[secret]": "[secret]" }],
      body: '{"secret":"[secret]"}',
      url: "redis://:[secret]@host",
      err: { message: "[secret]", stack: expect.stringMatching(/^Error: \[secret\]\n/) },
      msg: "[secret] and [secret]",
    });
  });

  it("stays JSON when a secret looks like a part of it", () => {
    const { log, lines } = capture({ secrets: ["30", '":'] });
    log.info({ count: 30 }, "pin 30");
    expect(lines[0]).toMatchObject({ level: 30, count: 30, msg: "pin [secret]" });
  });

  it("keeps only an error's name, code, message and stack", () => {
    const { log, lines } = capture({ secrets: [] });
    const err = Object.assign(new TypeError("no", { cause: "text" }), { code: 50035, requestBody: "text" });
    log.error({ err }, "failed");
    log.error({ err: "thrown text" }, "failed");
    expect(lines.map((line) => line.err)).toEqual([
      { name: "TypeError", code: 50035, message: "no", stack: err.stack },
      { message: "thrown text" },
    ]);
  });

  it("has written to stdout by the time a call returns", () => {
    const script = `
      const { createJiti } = await import("jiti");
      const { createLog } = await createJiti(import.meta.url).import("./src/config/log.ts");
      const log = createLog({ secrets: [] });
      for (const word of ["last", "words"]) log.info({}, word);
      process.kill(process.pid, "SIGKILL");`;
    const { stdout } = spawnSync(process.execPath, ["--input-type=module", "-e", script], {
      encoding: "utf8",
    });
    expect(stdout).toMatch(/"msg":"last"}\n.*"msg":"words"}\n$/);
  });
});
