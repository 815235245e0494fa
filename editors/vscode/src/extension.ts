// Wires the parts together. VS Code activates it only in a trusted workspace.

import * as vscode from "vscode";

import { HttpServer, offerToAgent } from "./mcp.ts";
import { setting, showError } from "./program.ts";
import { showReport } from "./report.ts";
import * as rows from "./rows.ts";
import { type Finding, Server } from "./server.ts";
import { showCounts } from "./status.ts";
import { FindingsTree } from "./tree.ts";

let running: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("Lockgate", { log: true });
  const server = (running = new Server(log));
  const tree = new FindingsTree(server, context.workspaceState);
  const http = new HttpServer(log);
  const offerChanged = new vscode.EventEmitter<void>();
  const { version } = context.extension.packageJSON as { version: string };

  const withFolder = async (use: (folder: string) => Promise<void>) => {
    const folders = server.projects?.map((project) => project.folder) ?? openFolders();
    if (folders.length === 0) {
      throw new Error("open a folder first");
    }
    const folder = folders.length === 1 ? folders[0] : await vscode.window.showQuickPick(folders);
    if (folder !== undefined) {
      await use(folder);
    }
  };
  const commands: Record<string, (finding: Finding) => Promise<void> | void> = {
    check: () => server.check(),
    restart: () => server.restart(),
    groupBy: () => tree.chooseGrouping(),
    showReport: () => withFolder(showReport),
    startMCP: async () => {
      if (!http.isRunning) {
        await withFolder((folder) => http.start(folder));
      }
      void http.describe();
    },
    stopMCP: () => {
      http.stop();
    },
    open: rows.open,
    ignore: rows.ignore,
    showRecipe: rows.showRecipe,
    copyPrompt: rows.copyPrompt,
  };

  context.subscriptions.push(
    tree,
    http,
    showCounts(server),
    rows.provideRecipes(),
    offerToAgent(offerChanged.event, version),
    vscode.workspace.onDidChangeWorkspaceFolders(() => {
      offerChanged.fire();
    }),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("lockgate.path")) {
        offerChanged.fire();
        await server.restart();
      }
    }),
    ...Object.entries(commands).map(([name, command]) =>
      vscode.commands.registerCommand(`lockgate.${name}`, (finding: Finding) => reporting(() => command(finding))),
    ),
    log,
  );

  await server.restart();
  const [first] = openFolders();
  if (setting("autoStartMCP") && first !== undefined && server.projects) {
    await reporting(() => http.start(first));
  }
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

function openFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
}

async function reporting(work: () => Promise<void> | void): Promise<void> {
  try {
    await work();
  } catch (error) {
    showError(error);
  }
}
