// The `lockgate` program: where it is, and what it answers.

import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

const MOST_OUTPUT_BYTES = 256 << 20;

interface Failure {
  message: string;
  cause: string | null;
  hint: string | null;
}

interface Settings {
  path: string;
  autoStartMCP: boolean;
  mcpPort: number;
}

/** The user's value. A workspace has no say, even before VS Code has applied the scope `machine`. */
export function setting<Name extends keyof Settings>(name: Name): Settings[Name] | undefined {
  const values = vscode.workspace.getConfiguration("lockgate").inspect<Settings[Name]>(name);
  return values?.globalValue ?? values?.defaultValue;
}

/** Always absolute: the system would look for a bare or relative name in the workspace. */
export function findProgram(): string {
  const chosen = setting("path");
  const name = process.platform === "win32" ? "lockgate.exe" : "lockgate";
  const onPath = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, name));
  const found = (chosen ? [chosen] : onPath).find((file) => path.isAbsolute(file) && isFile(file));
  if (found === undefined) {
    throw new Error(
      chosen
        ? `lockgate.path is ${chosen}, which is not the absolute path of a file`
        : "the lockgate program is not on PATH; install it, or set lockgate.path",
    );
  }
  return found;
}

function isFile(file: string): boolean {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** What a command prints. It runs with no shell. */
export function run(args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { maxBuffer: MOST_OUTPUT_BYTES, env: { ...process.env, NO_COLOR: "1" } };
    execFile(findProgram(), args, options, (error, stdout, stderr) => {
      if (error) {
        reject(new Error(failureIn(stdout) ?? (stderr.trim() || error.message)));
      } else {
        resolve(stdout);
      }
    });
  });
}

export async function runForJson<T>(args: string[]): Promise<T> {
  return JSON.parse(await run(["--output=json", ...args])) as T;
}

/** The error that a command printed as JSON, on one line. */
export function failureIn(stdout: string): string | undefined {
  try {
    const { message, cause, hint } = (JSON.parse(stdout) as { error: Failure }).error;
    return `${message}${cause ? `: ${cause}` : ""}${hint ? `; ${hint}` : ""}`;
  } catch {
    return undefined;
  }
}

/** VS Code makes a link of `[label](command:…)` in a message, and a repository can choose its paths. */
export function inert(text: string): string {
  return text.replaceAll("](", "] (");
}

export function showError(error: unknown): void {
  void vscode.window.showErrorMessage(inert(`Lockgate: ${error instanceof Error ? error.message : String(error)}`));
}
