// Indexes and searches as many generated documents as the argument says. Run by search.js.
import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { temporaryBot } from "./search-folder.js";

const COUNT = Number(process.argv[2]);
const QUERIES = 500;
const FOLDERS = 50;
const VOCABULARY = 100_000;
/** Ranks begin here, as if a language's commonest words had been dropped as stop words. */
const FIRST_RANK = 30;
const SYLLABLES = [..."bdfgklmnprtvz"].flatMap((consonant) => [..."aiou"].map((vowel) => consonant + vowel));

let seed = 1;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

/** Zipf's law: a word's frequency is inverse to its rank. */
function word() {
  let spelled = "";
  const rank = Math.floor(FIRST_RANK * (VOCABULARY / FIRST_RANK) ** random());
  for (let rest = rank; rest > 0; rest = Math.floor(rest / SYLLABLES.length)) {
    spelled += SYLLABLES[rest % SYLLABLES.length];
  }
  return spelled;
}

const words = (count) => Array.from({ length: count }, word).join(" ");
const section = () =>
  `## ${words(3)}\n\n${Array.from({ length: 10 }, () => `The ${words(10)}.`).join(" ")}\n`;
const megabytes = (bytes) => `${Math.round(bytes / 1e6)} MB`;

async function timed(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Of all threads. Unlike the time on the clock, it means something on a busy machine. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

const bot = temporaryBot("knowledge: {folders: {team0: {channels: [hr]}, team1: {channels: [hr]}}}");
const place = { platform: "slack", workspace: "T1", channel: "C1", channelName: "general", direct: false };
let inputBytes = 0;
for (let number = 0; number < COUNT; number++) {
  const folder = join(bot.documents, `team${number % FOLDERS}`);
  const text = `# ${words(5)}\n\n${section()}\n${section()}`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `page${number}.md`), text);
  inputBytes += text.length;
}

const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();
const cpuAtStart = cpuMs();
const first = bot.open();
const indexingMs = await timed(() => first.indexed());
const indexingPeak = process.resourceUsage().maxRSS * 1024;
const cpuIndexed = cpuMs();
const times = [];
for (let number = 0; number < QUERIES; number++) {
  times.push(await timed(() => first.search(words(2 + (number % 9)), { limit: 10, place })));
}
times.sort((a, b) => a - b);
delay.disable();
const cpuPerQuery = (cpuMs() - cpuIndexed) / QUERIES;
const peak = process.resourceUsage().maxRSS * 1024;
await first.close();

let wasParsed = false;
const second = bot.open({
  onProgress() {
    wasParsed = true;
  },
});
const restartMs = await timed(() => second.indexed());
await second.close();

const data = join(bot.folder, "data", "knowledge");
const indexBytes = readdirSync(data).reduce((sum, name) => sum + statSync(join(data, name)).size, 0);
console.log(`${COUNT} documents, ${megabytes(inputBytes)}
  Indexing                ${(indexingMs / 1000).toFixed(1)} s (CPU ${((cpuIndexed - cpuAtStart) / 1000).toFixed(1)} s)
  Peak memory             ${megabytes(indexingPeak)} after indexing, ${megabytes(peak)} after the queries
  Index on disk           ${megabytes(indexBytes)}
  Query                   p50 ${times[QUERIES * 0.5].toFixed(0)} ms, p95 ${times[QUERIES * 0.95].toFixed(0)} ms (mean CPU ${cpuPerQuery.toFixed(0)} ms)
  Longest event-loop gap  ${(delay.max / 1e6).toFixed(0)} ms
  Unchanged start         ${(restartMs / 1000).toFixed(1)} s, ${wasParsed ? "FILES WERE PARSED AGAIN" : "no file parsed"}`);
