import { z } from "zod";
import { type Attachments, clipToTokens, digest, estimateTokens, newestThatFit } from "../../agent/index.js";
import type { Knowledge, Passage } from "../../ports/knowledge.js";
import { DEFAULT_POLICY, type Settings } from "../../ports/settings.js";
import { type Scope, SEARCH_KNOWLEDGE } from "../../ports/tools.js";
import type { Source } from "../../ports/working-set.js";
import type { TableQueries } from "../../tables/index.js";
import { clip, oneLine } from "../../util/text.js";
import { builtin, type Definition } from "../definitions.js";
import { fileOn } from "./files.js";

const NO_HIT = "No passage matches. Try other words, or say plainly that the documents do not cover it.";

export function searchKnowledge(knowledge: Knowledge, tables?: TableQueries): Definition {
  return builtin({
    name: SEARCH_KNOWLEDGE,
    summary: "Search the team's documents.",
    description:
      "Search the team's documents, for any question about its policies, products or ways of working. After each statement that rests on a passage, cite its id, like [doc-1a2b3c]. If none answers the question, say so and write [doc-none].",
    schema: z.object({ query: z.string().trim().min(1).max(1000), limit: z.int().min(1).max(20).optional() }),
    isOffered: () => knowledge.hasDocuments(),
    async run({ query, limit = 5 }, run, signal) {
      const passages = await knowledge.search(query, { limit, place: run.place, signal });
      const files = run.mayQuery ? passages.map(({ file }) => file) : [];
      const described = await tables?.describeDocuments(files, run, run.resultTokens / 3, signal);
      const outlines = clipToTokens(described?.join("\n\n") ?? "", run.resultTokens / 2);
      const resultTokens = run.resultTokens - estimateTokens(outlines);
      const hits = passages.map((passage) => {
        const source = sourceOf(passage);
        const heading = `[${source.id}] ${source.label}${source.url ? ` ${source.url}` : ""}`;
        return { source, text: clipToTokens(`${heading}\n${passage.text}`, resultTokens - 4) };
      });
      // Only what the model gets to read counts as retrieved.
      const shown = newestThatFit(
        hits.reverse(),
        resultTokens,
        ({ text }) => estimateTokens(text) + 2,
      ).reverse();
      return {
        value: [...shown.map(({ text }) => text), outlines].filter(Boolean).join("\n\n") || NO_HIT,
        workingSet: { sources: shown.map(({ source }) => source) },
      };
    },
  });
}

export function documentTools(
  knowledge: Knowledge,
  attachments: Attachments,
  settings: Settings,
): Definition[] {
  // With no admins there is nobody to approve, so documents then change only on the server.
  const mayPropose = ({ unattended }: Scope): boolean => settings.admins.length > 0 && !unattended;
  const change = {
    effect: "write" as const,
    approval: [{ when: [], policy: { ...DEFAULT_POLICY, approvers: settings.admins } }],
  };

  const save = builtin({
    ...change,
    name: "save_document",
    summary: "Add an attached file to the team's documents.",
    description: "Add an attached file to the team's documents, or replace the one with that path.",
    schema: z.object({
      attachment: z.string(),
      path: z.string().max(200).optional().describe("Such as hr/leave.pdf; its name by default"),
    }),
    idempotent: true,
    isOffered: (scope) => mayPropose(scope) && scope.workingSet.files.length > 0,
    complete({ attachment, path }, { workingSet }) {
      // By id, so that a later file of the same name cannot take the approved one's place.
      const { id, name } = fileOn(workingSet, attachment);
      return { attachment: id, path: path ?? name };
    },
    async run({ attachment, path }, { workingSet, place }, signal) {
      const file = fileOn(workingSet, attachment);
      await knowledge.save(path ?? file.name, await attachments.download(place, file, signal), place);
      return { value: `Saved as ${path}.` };
    },
  });

  const remove = builtin({
    ...change,
    name: "remove_document",
    summary: "Remove one of the team's documents.",
    description: "Remove one of the team's documents by its path.",
    schema: z.object({ path: z.string().max(200) }),
    isOffered: (scope) => mayPropose(scope) && knowledge.hasDocuments(),
    async run({ path }, { place }) {
      await knowledge.remove(path, place);
      return { value: `Removed ${path}.` };
    },
  });

  return [save, remove];
}

function sourceOf({ file, headings, page, url, text }: Passage): Source {
  const label = clip(oneLine([file, ...headings].join(" > ")), 200) + (page ? `, page ${page}` : "");
  return { id: `doc-${digest([label, text], 6)}`, file, label, url };
}
