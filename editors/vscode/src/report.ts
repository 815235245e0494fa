// `lockgate findings report`, in an editor tab.

import * as path from "node:path";
import * as vscode from "vscode";

import { runForJson } from "./program.ts";

const panels = new Map<string, vscode.WebviewPanel>();

/** A second call brings the page up to date. */
export async function showReport(folder: string): Promise<void> {
  const { html } = await runForJson<{ html: string }>(["findings", "report", `--project=${folder}`]);
  const panel = panels.get(folder) ?? createPanel(folder);
  panel.webview.html = html;
  panel.reveal();
}

function createPanel(folder: string): vscode.WebviewPanel {
  // The page's own policy admits its one script, and loads nothing.
  const options = { enableScripts: true, localResourceRoots: [], retainContextWhenHidden: true };
  const title = `Lockgate report: ${path.basename(folder)}`;
  const panel = vscode.window.createWebviewPanel("lockgate.report", title, vscode.ViewColumn.Active, options);
  panels.set(folder, panel);
  panel.onDidDispose(() => panels.delete(folder));
  return panel;
}
