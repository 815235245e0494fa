// What can be done with a row of the findings view.

import * as vscode from "vscode";

import { inert, run, runForJson } from "./program.ts";
import type { Finding } from "./server.ts";

const RECIPE_SCHEME = "lockgate-recipe";

export async function open(finding: Finding): Promise<void> {
  const uri = finding.uri === null ? undefined : vscode.Uri.parse(finding.uri);
  const file = uri && (await vscode.workspace.fs.stat(uri).then(undefined, () => undefined));
  if (!uri || !file) {
    await showRecipe(finding);
  } else if (file.type & vscode.FileType.Directory) {
    await vscode.commands.executeCommand("revealInExplorer", uri);
  } else if (finding.line === null) {
    await vscode.commands.executeCommand("vscode.open", uri);
  } else {
    const document = await vscode.workspace.openTextDocument(uri);
    const line = document.lineAt(Math.min(finding.line, document.lineCount) - 1);
    const before = Array.from(line.text).slice(0, (finding.column ?? 1) - 1);
    const at = new vscode.Position(line.lineNumber, before.join("").length);
    await vscode.window.showTextDocument(document, { selection: new vscode.Range(at, at) });
  }
}

export async function ignore(finding: Finding): Promise<void> {
  const reason = await vscode.window.showInputBox({
    title: inert(`Ignore: ${finding.title}`),
    prompt: `"lockgate findings reopen ${finding.id}" undoes it.`,
    placeHolder: "Why it is fine (optional)",
  });
  if (reason !== undefined) {
    await runForJson(["findings", "ignore", String(finding.id), ...(reason ? [`--reason=${reason}`] : [])]);
  }
}

export async function copyPrompt(finding: Finding): Promise<void> {
  await vscode.env.clipboard.writeText(await run(["fix", String(finding.id), "--prompt"]));
  vscode.window.setStatusBarMessage("The prompt is on the clipboard", 5000);
}

export async function showRecipe(finding: Finding): Promise<void> {
  // A recipe is made for the files as they are now, so each request is a document of its own.
  const uri = vscode.Uri.from({
    scheme: RECIPE_SCHEME,
    path: `Recipe for finding ${finding.id}`,
    query: String(finding.id),
    fragment: String(Date.now()),
  });
  await vscode.window.showTextDocument(uri);
}

export function provideRecipes(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(RECIPE_SCHEME, {
    provideTextDocumentContent: (uri) => run(["fix", "--", uri.query]),
  });
}
