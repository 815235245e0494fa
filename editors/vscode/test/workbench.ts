// A real VS Code: code-server with the packaged extension, in Chromium.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";
import { type Browser, chromium, errors, type Locator, type Page } from "playwright-core";

/** Only a test that fails waits this long. */
const PATIENCE_MS = 120_000;
const ATTEMPT_MS = 10_000;

const QUIET = {
  "editor.lightbulb.enabled": "off",
  "editor.minimap.enabled": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "always",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

function required(variable: string): string {
  const value = process.env[variable];
  if (value === undefined) {
    throw new Error(`${variable} is not set; run \`cargo xtask vscode\``);
  }
  return value;
}

export class Workbench {
  readonly binary = required("LOCKGATE_BIN");
  readonly home = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "lockgate-vscode-")));
  readonly project = path.join(this.home, "shop");
  readonly #data = path.join(this.home, "editor");
  /** With a tier that the extension must not pass on. */
  readonly #env = {
    HOME: this.home,
    PATH: [path.dirname(required("CODE_SERVER")), required("PATH")].join(path.delimiter),
    LOCKGATE_HOME: path.join(this.home, "state"),
    LOCKGATE_MCP_ALLOW: "destructive",
    EXTENSIONS_GALLERY: "{}",
  };
  #server: ChildProcess | undefined;
  #browser: Browser | undefined;
  page!: Page;

  write(file: string, text: string, mode = 0o644): void {
    const target = path.resolve(this.project, file);
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(target, text, { mode });
  }

  run(program: string, ...args: string[]): string {
    return execFileSync(program, args, { cwd: this.project, env: this.#env, encoding: "utf8" });
  }

  lockgate(...args: string[]): unknown {
    return JSON.parse(this.run(this.binary, "--output=json", ...args));
  }

  /** The user's settings for the machine that the extension runs on. */
  configure(settings: object): void {
    const base = { "lockgate.path": this.binary, "lockgate.mcpPort": 0 };
    this.write(path.join(this.#data, "Machine/settings.json"), JSON.stringify({ ...base, ...settings }));
  }

  async start(): Promise<void> {
    this.write(path.join(this.#data, "User/settings.json"), JSON.stringify(QUIET));
    const [codeServer, data] = [required("CODE_SERVER"), `--user-data-dir=${this.#data}`];
    this.run(codeServer, data, "--install-extension", path.join(import.meta.dirname, "../dist/lockgate.vsix"));
    const flags = [data, "--auth=none", "--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check"];
    const server = spawn(codeServer, flags, { env: this.#env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    this.#server = server;
    const address = await new Promise<string>((resolve, reject) => {
      server.once("exit", () => {
        reject(new Error("code-server has ended"));
      });
      createInterface(server.stdout).on("line", (line) => {
        const found = /listening on (http:\S+)/.exec(line)?.[1];
        if (found !== undefined) {
          resolve(found);
        }
      });
    });
    // The workbench would otherwise ask the internet for news and schemas.
    const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    const executablePath = process.env.CHROMIUM ?? this.run("which", "chromium").trim();
    this.#browser = await chromium.launch({ executablePath, args });
    const permissions = ["clipboard-read", "clipboard-write"];
    this.page = await this.#browser.newPage({ viewport: { width: 1280, height: 720 }, locale: "en-US", permissions });
    this.page.setDefaultTimeout(PATIENCE_MS);
    await this.page.goto(`${address}?folder=${encodeURIComponent(this.project)}`);
  }

  async stop(): Promise<void> {
    await this.#browser?.close();
    if (this.#server?.pid !== undefined && this.#server.exitCode === null) {
      // Its process group holds the extension host and Lockgate's servers.
      process.kill(-this.#server.pid, "SIGKILL");
      await once(this.#server, "exit");
    }
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  /** The workbench drops a menu or a hover when something changes under it, and a user then asks again. */
  async summon(wanted: Locator, ask: () => Promise<void> | void): Promise<void> {
    for (let left = PATIENCE_MS; ; left -= ATTEMPT_MS) {
      await ask();
      try {
        await wanted.first().waitFor({ timeout: ATTEMPT_MS });
        return;
      } catch (error) {
        if (!(error instanceof errors.TimeoutError) || left <= 0) {
          throw error;
        }
      }
    }
  }

  /** Runs a command from the palette. */
  async command(title: string): Promise<void> {
    const input = this.page.locator(".quick-input-box input");
    await this.summon(this.#choice(title), async () => {
      await this.summon(input, () => this.page.keyboard.press("F1"));
      await input.fill(`>${title}`);
    });
    await this.pick(title);
  }

  #choice(label: string): Locator {
    return this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first();
  }

  async pick(label: string): Promise<void> {
    await this.#choice(label).click();
  }

  /** A row of the findings view. */
  row(text: string): Locator {
    return this.page.locator(".sidebar .monaco-list-row", { hasText: text });
  }

  async act(row: string, action: string): Promise<void> {
    const button = this.row(row).getByRole("button", { name: action });
    await this.summon(button, () => this.row(row).hover());
    await button.click();
  }

  /** Waits until `read` gives something that `matches`. */
  async until(read: () => Promise<string> | string, matches: RegExp): Promise<RegExpExecArray> {
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      const text = await read();
      const found = matches.exec(text);
      if (found) {
        return found;
      } else if (Date.now() > deadline) {
        throw new Error(`${String(matches)} never matched; the last text was:\n${text}`);
      }
      await this.page.waitForTimeout(200);
    }
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: path.join(required("SCREENSHOTS"), `${name}.png`) });
  }
}
