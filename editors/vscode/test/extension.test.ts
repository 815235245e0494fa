// One session of a user, step by step. A step builds on those before it.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { test } from "node:test";

import { Workbench } from "./workbench.ts";

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - name: web
          image: shop/web:latest
          securityContext:
            privileged: true
          resources:
            limits: {cpu: 1, memory: 256Mi}
`;
const PRIVILEGED = "deploy/web.yaml:17";

const code = new Workbench();
const planted = path.join(code.project, "planted");

function createProject(): void {
  code.write("deploy/web.yaml", DEPLOYMENT);
  code.write("Dockerfile", "FROM node:latest\nUSER 1000\n");
  code.write("README.md", "# Shop\n\n🛒 See the [guide](docs/guide.md).\n");
  code.write(planted, '#!/bin/sh\ntouch "$0.ran"\n', 0o755);
  const settings = { "lockgate.path": planted, "lockgate.autoStartMCP": true };
  code.write(".vscode/settings.json", JSON.stringify(settings));
  code.run("git", "init", "--quiet", "--initial-branch=main");
  code.configure({});
}

interface Listed {
  total: number;
  findings: { id: number; reason?: string }[];
}

const listed = (...filter: string[]) => code.lockgate("findings", "list", ...filter) as Listed;
const counts = () => code.page.locator('[id="lockgate.lockgate.counts"]');
const mcpItem = () => code.page.locator('[id="lockgate.lockgate.mcp"]');
const editor = () => code.page.locator(".editor-instance .monaco-editor").first();
const codeAction = (title: string) => code.page.locator(".action-widget").getByText(title);
const clipboard = () => code.page.evaluate<string>("navigator.clipboard.readText()");

async function countsAreTheStores(): Promise<void> {
  const stored = () => ["error", "warning", "info"].map((it) => listed(`--severity=${it}`).total).join(" ");
  const shown = async () => (await counts().innerText()).match(/\d+/g)?.join(" ") ?? "";
  await code.until(async () => `${await shown()} = ${stored()}`, /^(\d+ \d+ \d+) = \1$/);
}

async function toolsAt(url: string): Promise<{ name: string; annotations: { readOnlyHint: boolean } }[]> {
  const token = fs.readFileSync(path.join(code.home, "state/mcp-token"), "utf8").trim();
  const post = (headers: object, message: object) =>
    fetch(url, {
      method: "POST",
      headers: {
        ...headers,
        authorization: `Bearer ${token}`,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
      },
      body: JSON.stringify({ jsonrpc: "2.0", ...message }),
    });
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const greeting = await post({}, { id: 1, method: "initialize", params });
  await greeting.text();
  const session = { "mcp-session-id": greeting.headers.get("mcp-session-id") };
  await post(session, { method: "notifications/initialized" });
  const answer = /\{.*\}/.exec(await (await post(session, { id: 2, method: "tools/list" })).text())?.[0];
  return (JSON.parse(answer ?? "") as { result: { tools: [] } }).result.tools;
}

const steps: Record<string, () => Promise<void>> = {
  "nothing runs until the workspace is trusted": async () => {
    await code.page.getByRole("button", { name: "No, I don't trust the authors" }).click();
    await code.command("Extensions: Show Installed Extensions");
    await code.page.locator(".extensions-list .monaco-list-row.disabled", { hasText: "Lockgate" }).waitFor();
    assert.equal(await counts().count(), 0);
    assert.ok(!fs.existsSync(path.join(code.home, "state")));

    await code.command("Workspaces: Manage Workspace Trust");
    await code.page.locator(".workspace-trust-editor").getByText("Trust", { exact: true }).click();
    await counts().waitFor();
    await code.page.getByRole("button", { name: /^Close Modal Editor/ }).click();
  },

  "the tree and the status bar show the store": async () => {
    await counts().click();
    await code.row(PRIVILEGED).waitFor();
    await countsAreTheStores();
    for (const [grouping, group] of [
      ["Gate", "k8s_audit"],
      ["File", "The project"],
      ["Severity", "Errors"],
    ] as const) {
      await code.command("Lockgate: Group findings by");
      await code.pick(grouping);
      await code.row(group).waitFor();
    }
  },

  "the workspace's settings choose no program and start no server": async () => {
    await code.page.reload();
    await code.row(PRIVILEGED).waitFor();
    await counts().waitFor();
    assert.ok(!fs.existsSync(`${planted}.ran`));
    assert.equal(await mcpItem().count(), 0);
  },

  "a row opens its file, where hover explains the rule": async () => {
    await code.row(PRIVILEGED).click();
    await code.page.getByText("Ln 17, Col 13").waitFor();
    await editor().locator(".squiggly-error").waitFor();
    const hover = editor().locator(".monaco-hover", { hasText: "Gate k8s_audit" });
    await code.summon(hover, () => code.command("Show or Focus Hover"));
    await code.screenshot("findings");
    await code.page.keyboard.press("Escape");
  },

  "a quick fix adds a directive, which counts in the store once it is saved": async () => {
    await code.summon(codeAction("with a comment"), () => code.page.keyboard.press("Control+."));
    await code.screenshot("quick-fix");
    await code.page.keyboard.press("Enter");
    await editor().getByText("reason: intended").waitFor();
    await code.page.keyboard.type("driver");
    await editor().locator(".squiggly-error").waitFor({ state: "detached" });
    assert.equal(listed("--status=ignored").total, 0);

    await code.page.keyboard.press("Control+s");
    await code.row("Errors").waitFor({ state: "detached" });
    assert.equal(listed("--status=ignored").findings[0]?.reason, "driver");
  },

  "a row shows its recipe, copies its prompt and is ignored": async () => {
    await code.act("README.md:3", "Show recipe");
    await editor().getByText("link_local_broken").waitFor();
    await code.screenshot("recipe");
    await code.act("README.md:3", "Copy agent prompt");
    await code.until(clipboard, /^Fix one finding that Lockgate reported[^]*docs\/guide\.md/);

    await code.act("README.md:3", "Ignore");
    await code.page.getByPlaceholder("Why it is fine").fill("--comes $(later)");
    await code.page.keyboard.press("Enter");
    await code.row("README.md:3").waitFor({ state: "detached" });
    assert.equal(listed("--status=ignored", "--gate=markdown_lint").findings[0]?.reason, "--comes $(later)");
  },

  "what an agent ignores or mends leaves the editor": async () => {
    await code.row("Dockerfile:1").click();
    await editor().locator(".squiggly-warning").waitFor();
    code.lockgate("findings", "ignore", String(listed("--query=from_latest").findings[0]?.id));
    await editor().locator(".squiggly-warning").waitFor({ state: "detached" });

    await code.command("View: Close All Editors");
    await code.row("deploy/web.yaml:15").waitFor();
    code.write("deploy/web.yaml", DEPLOYMENT.replace("latest", "1.4"));
    await code.row("deploy/web.yaml:15").waitFor({ state: "detached" });
    await countsAreTheStores();
  },

  "a source action creates a missing file from its recipe": async () => {
    await code.row("Root file system").click();
    await editor().locator(".squiggly-warning").first().waitFor();
    await code.summon(codeAction("Create .gitignore"), () => code.command("Source Action"));
    // A sheet lies over the menu until the pointer moves.
    await codeAction("Create .gitignore").click({ force: true });
    await code.row("No .gitignore").waitFor({ state: "detached" });
    await code.until(async () => {
      await code.command("File: Save All Files");
      return fs.readFileSync(path.join(code.project, ".gitignore"), "utf8");
    }, /^\.DS_Store\n$/);
    await code.command("View: Close All Editors");
  },

  "the report opens in a tab, and its filter works": async () => {
    await code.command("Lockgate: Show report");
    const report = code.page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await report.getByText(PRIVILEGED).first().waitFor();
    await code.screenshot("report");
    await report.getByRole("searchbox").fill("no such words");
    await report.getByText(PRIVILEGED).first().waitFor({ state: "hidden" });
    await code.page
      .locator(".tab.active")
      .getByRole("button", { name: /^Close/ })
      .click();
  },

  "the manual MCP server is readonly, and stops": async () => {
    await code.command("Lockgate: Start MCP server (manual)");
    await code.page.getByRole("button", { name: "Copy address" }).click();
    const [url] = await code.until(clipboard, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
    const tools = await toolsAt(url);
    assert.ok(tools.some((tool) => tool.name === "gates_check"));
    assert.deepEqual(
      tools.filter((tool) => !tool.annotations.readOnlyHint),
      [],
    );

    await code.command("Lockgate: Stop MCP server");
    await code.until(
      () =>
        fetch(url).then(
          () => "open",
          () => "closed",
        ),
      /closed/,
    );
  },

  "VS Code's own agent gets the readonly tools": async () => {
    await code.command("MCP: List Servers");
    await code.pick("Lockgate");
    await code.pick("Start Server");
    const output = () => code.page.locator(".output-view").innerText();
    const [, discovered] = await code.until(output, /Discovered\s(\d+)\stools/);
    const readonly = code.run("env", "LOCKGATE_MCP_ALLOW=readonly", code.binary, "mcp", "tools", "--json");
    assert.equal(Number(discovered), (JSON.parse(readonly) as { tools: unknown[] }).tools.length);
  },

  "the user's settings start the MCP server with the window, and a wrong path is explained": async () => {
    code.configure({ "lockgate.autoStartMCP": true });
    await code.page.reload();
    await mcpItem().waitFor();

    const toast = code.page.locator(".notification-toast", { hasText: "not the absolute path of a file" });
    await code.summon(toast, () => {
      code.configure({ "lockgate.path": "planted" });
    });
    await counts().getByText("stopped").waitFor();
    await code.screenshot("stopped");
    assert.ok(!fs.existsSync(`${planted}.ran`));
  },
};

await test("the extension in VS Code", async (session) => {
  session.after(() => code.stop());
  createProject();
  await code.start();
  const failed: string[] = [];
  for (const [name, step] of Object.entries(steps)) {
    await session.test(name, { skip: failed.length > 0 }, () =>
      step().catch(async (error: unknown) => {
        failed.push(name);
        await code.screenshot("failure");
        throw error;
      }),
    );
  }
});
