// The findings view.

import * as vscode from "vscode";

import { count, type Finding, type Project, type Server, SEVERITIES, type Severity } from "./server.ts";

const GROUPINGS = ["Severity", "Gate", "File"] as const;
type Grouping = (typeof GROUPINGS)[number];
const GROUPING_KEY = "groupBy";
/** A larger group starts folded. */
const MOST_UNFOLDED = 100;

const LOOKS: Record<Severity, { group: string; color: string }> = {
  error: { group: "Errors", color: "problemsErrorIcon.foreground" },
  warning: { group: "Warnings", color: "problemsWarningIcon.foreground" },
  info: { group: "Info", color: "problemsInfoIcon.foreground" },
};

interface Group {
  label: string;
  findings: Finding[];
}

export class FindingsTree implements vscode.TreeDataProvider<Group | Finding> {
  readonly #changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.#changed.event;
  readonly #server: Server;
  readonly #state: vscode.Memento;
  readonly #view: vscode.TreeView<Group | Finding>;

  constructor(server: Server, state: vscode.Memento) {
    this.#server = server;
    this.#state = state;
    this.#view = vscode.window.createTreeView("lockgate.findings", { treeDataProvider: this, showCollapseAll: true });
    server.onDidChange(() => {
      this.#refresh();
    });
  }

  dispose(): void {
    this.#view.dispose();
  }

  async chooseGrouping(): Promise<void> {
    const chosen = await vscode.window.showQuickPick(GROUPINGS, { placeHolder: "Group findings by" });
    if (chosen !== undefined) {
      await this.#state.update(GROUPING_KEY, chosen);
      this.#refresh();
    }
  }

  getChildren(node?: Group | Finding): (Group | Finding)[] {
    if (node !== undefined) {
      return "findings" in node ? node.findings : [];
    }
    const all = (this.#server.projects ?? []).flatMap((project) => project.findings);
    // Two folders may show one finding.
    const findings = [...new Map(all.map((finding) => [finding.id, finding])).values()];
    findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
    const groups = new Map<string, Group>();
    for (const finding of findings) {
      const label = { Severity: LOOKS[finding.severity].group, Gate: finding.gate_id, File: fileOf(finding) }[
        this.#grouping
      ];
      const group = groups.get(label) ?? { label, findings: [] };
      groups.set(label, group);
      group.findings.push(finding);
    }
    return [...groups.values()];
  }

  getTreeItem(node: Group | Finding): vscode.TreeItem {
    return "findings" in node ? this.#groupItem(node) : findingItem(node);
  }

  get #grouping(): Grouping {
    return this.#state.get(GROUPING_KEY, "Severity");
  }

  #groupItem({ label, findings }: Group): vscode.TreeItem {
    const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const isFolded = findings.length > MOST_UNFOLDED || findings.every((finding) => finding.severity === "info");
    const item = new vscode.TreeItem(label, isFolded ? Collapsed : Expanded);
    return Object.assign(item, { id: `${this.#grouping} ${label}`, description: String(findings.length) });
  }

  #refresh(): void {
    const { projects } = this.#server;
    void vscode.commands.executeCommand("setContext", "lockgate.stopped", projects === undefined);
    const errors = count(projects ?? [], "error");
    this.#view.badge = { value: errors, tooltip: `Errors: ${errors}` };
    this.#view.message = projects?.length ? remark(projects) : "";
    this.#changed.fire(undefined);
  }
}

function remark(projects: Project[]): string {
  const failures = projects.flatMap((project) => project.failures);
  const total = SEVERITIES.reduce((sum, severity) => sum + count(projects, severity), 0);
  const listed = projects.reduce((sum, project) => sum + project.findings.length, 0);
  if (failures.length > 0) {
    return `The check is incomplete: ${failures.join(". ")}`;
  } else if (!projects.every((project) => project.checked)) {
    return "Checking…";
  } else if (listed < total) {
    return `These are the ${listed} most severe of ${total}. The report has all.`;
  }
  return total === 0 ? "No open findings." : "";
}

function fileOf({ uri }: Finding): string {
  return uri === null ? "The project" : vscode.workspace.asRelativePath(vscode.Uri.parse(uri));
}

function findingItem(finding: Finding): vscode.TreeItem {
  const place = finding.uri === null ? "" : fileOf(finding) + (finding.line === null ? "" : `:${finding.line}`);
  const item = new vscode.TreeItem(finding.title);
  item.id = String(finding.id);
  item.description = place;
  // A string, unlike Markdown, keeps the repository's text from becoming a link.
  item.tooltip = `${finding.message}\n${finding.gate_id}/${finding.rule}, finding ${finding.id}`;
  item.iconPath = new vscode.ThemeIcon(finding.severity, new vscode.ThemeColor(LOOKS[finding.severity].color));
  item.accessibilityInformation = { label: `${finding.severity}: ${finding.title} ${place}` };
  item.contextValue = "lockgate.finding";
  item.command = { title: "Open", command: "lockgate.open", arguments: [finding] };
  return item;
}
