// Lockgate as an MCP server, always in the readonly tier.

import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import * as vscode from "vscode";

import { failureIn, findProgram, inert, setting, showError } from "./program.ts";

interface Endpoint {
  url: string;
  token_file: string;
}

/** The highest tier that a variable names would count, so those that VS Code inherited are overridden. */
function environment(folder: string): Record<string, string> {
  return { PATH_BASE: folder, LOCKGATE_MCP_ALLOW: "readonly", LO_MCP_ALLOW: "readonly" };
}

/** Offers VS Code's own agent one server for each folder. */
export function offerToAgent(changed: vscode.Event<void>, version: string): vscode.Disposable {
  return vscode.lm.registerMcpServerDefinitionProvider("lockgate", {
    onDidChangeMcpServerDefinitions: changed,
    provideMcpServerDefinitions: () => {
      const folders = vscode.workspace.workspaceFolders ?? [];
      return folders.map(({ name, uri }) => {
        const label = folders.length > 1 ? `Lockgate (${name})` : "Lockgate";
        const env = environment(uri.fsPath);
        return new vscode.McpStdioServerDefinition(label, findProgram(), ["mcp", "start"], env, version);
      });
    },
  });
}

/** `lockgate mcp serve`, for clients that attach to a running server. */
export class HttpServer {
  readonly #log: vscode.LogOutputChannel;
  readonly #item = vscode.window.createStatusBarItem("mcp", vscode.StatusBarAlignment.Left);
  #child: ChildProcess | undefined;
  #endpoint: Endpoint | undefined;

  constructor(log: vscode.LogOutputChannel) {
    this.#log = log;
    this.#item.name = "Lockgate MCP server";
    this.#item.text = "$(plug) MCP";
    this.#item.command = "lockgate.startMCP";
  }

  dispose(): void {
    this.stop();
    this.#item.dispose();
  }

  get isRunning(): boolean {
    return this.#child !== undefined;
  }

  /** Resolves once it listens. */
  start(folder: string): Promise<void> {
    const args = ["--output=json", "mcp", "serve", `--port=${String(setting("mcpPort"))}`];
    const env = { ...process.env, ...environment(folder) };
    const child = spawn(findProgram(), args, { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
    this.#child = child;
    createInterface(child.stderr).on("line", (line) => {
      this.#log.info(line);
    });
    return new Promise((resolve) => {
      let failure: string | undefined;
      createInterface(child.stdout).once("line", (line) => {
        failure = failureIn(line);
        if (failure === undefined && this.#child === child) {
          this.#endpoint = JSON.parse(line) as Endpoint;
          this.#item.tooltip = `Lockgate serves its readonly tools at ${this.#endpoint.url}`;
          this.#item.show();
          resolve();
        }
      });
      child.on("error", (error) => (failure = error.message));
      child.on("close", () => {
        if (this.#child === child) {
          this.stop();
          showError(`the MCP server has stopped: ${failure ?? "see the Lockgate output"}`);
        }
        resolve();
      });
    });
  }

  stop(): void {
    this.#child?.kill();
    this.#child = this.#endpoint = undefined;
    this.#item.hide();
  }

  async describe(): Promise<void> {
    if (this.#endpoint === undefined) {
      return;
    }
    const { url, token_file } = this.#endpoint;
    const message = `Lockgate serves its readonly tools at ${url}. The bearer token is in ${token_file}`;
    const choice = await vscode.window.showInformationMessage(inert(message), "Copy address", "Stop");
    if (choice === "Copy address") {
      await vscode.env.clipboard.writeText(url);
    } else if (choice === "Stop") {
      this.stop();
    }
  }
}
