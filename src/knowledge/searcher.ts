import { workerData } from "node:worker_threads";
import { IndexFile } from "./index-file.js";
import { findPassages } from "./queries.js";
import { serve } from "./thread.js";

// The thread that answers queries, so that they wait neither for the event loop nor for indexing.

const index = new IndexFile(workerData as string);

const searcher = {
  search: (query: Parameters<typeof findPassages>[1]) => index.read((sql) => findPassages(sql, query)),
  close: () => index.close(),
};

export type Searcher = typeof searcher;

serve(searcher);
