import { Agent } from "../agent/runtime/agent.js";
import { Attachments } from "../agent/turn/attachments.js";
import type { ToolSources } from "../app/tool-sources.js";
import type { Log } from "../ports/log.js";
import type { Model } from "../ports/model.js";
import type { ModelCall, Observer } from "../ports/observer.js";
import type { Settings } from "../ports/settings.js";
import type { Tool } from "../tools/define-tool.js";
import { CaseRoom } from "./case-room.js";
import { Recorder } from "./recorder.js";
import { openScratchBackend } from "./scratch.js";
import { StandInTools } from "./stand-ins.js";

/** What all attempts share. */
export interface Setup {
  settings: Settings;
  /** The folder's own, whose previews and undos a case may have to stand in for. */
  ownTools?: Tool[];
  sources: Pick<ToolSources, "toolboxFor">;
  models: Map<string, Model>;
  platform: string;
  log: Log;
}

export type Stage = Awaited<ReturnType<typeof openStage>>;

/** A real agent with an empty memory, in a chat that exists only in this process. */
export async function openStage({ settings, ownTools = [], sources, models, platform, log }: Setup) {
  const backend = await openScratchBackend(log);
  try {
    const room = new CaseRoom(platform, "eval");
    const adapters = [room];
    const attachments = new Attachments(adapters, backend.store);
    const recorder = new Recorder();
    const standInTools = new StandInTools(settings, ownTools);
    const tools = recorder.guard(
      sources.toolboxFor({ settings, backend, adapters, attachments }),
      standInTools,
      backend.store,
    );
    const modelCalls: ModelCall[] = [];
    /** The codes of the requests that failed. */
    const failures: string[] = [];
    const observer: Observer = {
      committed(activity) {
        if (activity.type === "turn" && activity.state === "failed") failures.push(activity.code ?? "failed");
      },
      modelCalled: (call) => void modelCalls.push(call),
      modelQueued() {},
    };
    const agent = new Agent({ settings, backend, tools, models, adapters, attachments, log, observer });
    await room.start(agent.intakeFor(room));
    await agent.start();
    const close = (): Promise<void> => room.stop().then(() => agent.stop().finally(backend.close));
    return { room, store: backend.store, tools, recorder, standInTools, modelCalls, failures, close };
  } catch (error) {
    await backend.close();
    throw error;
  }
}
