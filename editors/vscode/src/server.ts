// The language server, and the findings that it reads from the store.

import * as vscode from "vscode";
import { ExecuteCommandRequest, LanguageClient, State, type StaticFeature } from "vscode-languageclient/node";

import { findProgram, showError } from "./program.ts";

export const SEVERITIES = ["error", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

export interface Finding {
  id: number;
  gate_id: string;
  rule: string;
  severity: Severity;
  title: string;
  message: string;
  line: number | null;
  /** In characters, from 1. */
  column: number | null;
  /** Null for a finding about the project as a whole. */
  uri: string | null;
}

export interface Project {
  folder: string;
  checked: boolean;
  failures: string[];
  by_severity: Record<Severity, number>;
  /** The most severe of the open ones. */
  findings: Finding[];
}

const asksForFindings: StaticFeature = {
  fillClientCapabilities: (capabilities) => {
    capabilities.experimental = { lockgateFindings: true };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

export class Server {
  /** Undefined while the server is not running. */
  projects: Project[] | undefined = [];
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  readonly #log: vscode.LogOutputChannel;
  #client: LanguageClient | undefined;
  #restarts = Promise.resolve();

  constructor(log: vscode.LogOutputChannel) {
    this.#log = log;
  }

  /** Restarts take turns, so that no server is left behind. */
  restart(): Promise<void> {
    this.#restarts = this.#restarts
      .then(() => this.stop())
      .then(() => this.#start())
      .catch((error: unknown) => {
        this.#set(undefined);
        showError(error);
      });
    return this.#restarts;
  }

  async stop(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    if (client?.isRunning()) {
      await client.dispose();
    }
  }

  async check(): Promise<void> {
    await (this.#client?.isRunning()
      ? this.#client.sendRequest(ExecuteCommandRequest.type, { command: "lockgate.server.check" })
      : this.restart());
  }

  async #start(): Promise<void> {
    const client = new LanguageClient(
      "lockgate",
      "Lockgate",
      { command: findProgram(), args: ["lsp"] },
      { documentSelector: [{ scheme: "file" }], outputChannel: this.#log },
    );
    client.registerFeature(asksForFindings);
    client.onNotification("lockgate/findingsChanged", async () => {
      this.#set((await client.sendRequest<{ projects: Project[] }>("lockgate/findings")).projects);
    });
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Stopped) {
        this.#set(undefined);
      }
    });
    this.#client = client;
    await client.start();
  }

  #set(projects: Project[] | undefined): void {
    this.projects = projects;
    this.#changed.fire();
  }
}

export function count(projects: Project[], severity: Severity): number {
  return projects.reduce((sum, project) => sum + project.by_severity[severity], 0);
}
