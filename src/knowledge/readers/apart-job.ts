import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../ports/errors.js";
import type { Job, Outcome } from "./apart.js";
import { readDocument } from "./index.js";

const { name, bytes, mimeType }: Job = workerData;
const outcome: Outcome = await readDocument(name, bytes, mimeType).then(
  (document) => ({ document }),
  (error) => ({ refusal: messageOf(error) }),
);
parentPort?.postMessage(outcome);
