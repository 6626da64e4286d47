import { accessSync, constants, existsSync } from "node:fs";
import { join } from "node:path";
import { openBackend, sqliteDirectory } from "../../app/open-backend.js";
import { messageOf } from "../../ports/errors.js";
import { type Finding, failure, ok, warning } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";

/** Takes no lock, and creates nothing. */
export async function* checkSqlite(folder: string, log: Log): AsyncGenerator<Finding> {
  const directory = sqliteDirectory(folder, "bot");
  try {
    // With the slash, a file of that name is refused too.
    accessSync(join(existsSync(directory) ? directory : folder, "/"), constants.W_OK | constants.X_OK);
  } catch (error) {
    return yield failure(
      `Errand cannot keep its state in ${directory} (${messageOf(error)}). Make it a folder that this user may write to.`,
    );
  }
  if (existsSync(join(directory, "errand.db"))) {
    await (await openBackend({ folder, redisUrl: undefined, user: "bot", log, readOnly: true })).close();
  }
  yield ok(`State is kept in SQLite, in ${directory}.`);
}

/** Writes nothing. */
export async function* checkRedis(folder: string, redisUrl: string, log: Log): AsyncGenerator<Finding> {
  const [{ parseAddress }, { requestClient }, { connect, probeServer, warnOfDataLoss }] = await Promise.all([
    import("../../store/redis/address.js"),
    import("../../store/redis/clients.js"),
    import("../../store/redis/preflight.js"),
  ]);
  await (await openBackend({ folder, redisUrl, user: "bot", log, readOnly: true })).close();
  const address = parseAddress(redisUrl);
  yield ok(`Redis answers at ${address.label}.`);

  const { cluster } = await probeServer(address);
  const client = requestClient(address, cluster);
  client.on("error", () => {});
  const risks: Finding[] = [];
  try {
    await connect(client);
    if (!cluster && (await client.info("replication").catch(() => "")).includes("role:slave")) {
      risks.push(failure("This Redis is a replica, which takes no writes. Point REDIS_URL at the primary."));
    }
    // What a starting bot warns of loses data for certain; what it only mentions, after a crash.
    const as = (finding: typeof failure) => (_: object, message: string) =>
      risks.push(finding(`${message}.`));
    await warnOfDataLoss(client, { debug() {}, info: as(warning), warn: as(failure), error: as(failure) });
  } finally {
    client.disconnect();
  }
  const verdict =
    "It reports no setting that loses data in a crash of its own. A power cut needs `appendfsync always`.";
  yield* risks.length > 0 ? risks : [ok(verdict)];
}
