// The counts in the status bar.

import * as vscode from "vscode";

import { count, type Server, SEVERITIES } from "./server.ts";

export function showCounts(server: Server): vscode.StatusBarItem {
  const item = vscode.window.createStatusBarItem("counts", vscode.StatusBarAlignment.Left);
  item.name = "Lockgate";
  item.command = "lockgate.findings.focus";
  server.onDidChange(() => {
    const { projects } = server;
    const failures = projects?.flatMap((project) => project.failures) ?? ["The language server is not running"];
    const counts = SEVERITIES.map((severity) => ({ severity, number: count(projects ?? [], severity) }));
    const isChecking = projects?.some((project) => !project.checked);
    const inWords = counts.map(({ severity, number }) => `${number} ${severity}`).join(", ");
    const inIcons = counts.map(({ severity, number }) => `$(${severity}) ${number}`).join(" ");
    item.text = projects ? `Lockgate ${inIcons}${isChecking ? " $(sync~spin)" : ""}` : "Lockgate: stopped";
    item.tooltip = failures.join("\n") || `Open findings: ${inWords}`;
    item.accessibilityInformation = { label: `Lockgate: ${projects ? inWords : "stopped"}` };
    // Counts from a check that failed must not pass for a clean bill.
    item.backgroundColor = failures.length > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    if (projects?.length === 0) {
      item.hide();
    } else {
      item.show();
    }
  });
  return item;
}
