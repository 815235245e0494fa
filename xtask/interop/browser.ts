// Drives the page of `lockgate findings report` in Chromium.
// Arguments: the binary, and a folder for screenshots. The working folder is a project with one error.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { chromium, type Page } from "playwright-core";

const [binary = "", screenshots = ""] = process.argv.slice(2);
const MARKUP = "<img src=x onerror=\"document.title='ran'\"><!--<script>&amp;";
const MANY = 50_000;

function lockgate(...words: string[]): string {
  return execFileSync(binary, words, { encoding: "utf8", maxBuffer: 1 << 30 });
}

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
});
const problems: string[] = [];

async function openReport(): Promise<Page> {
  lockgate("check", "--fail-on", "never", "--output", "json");
  const file = resolve("../report.html");
  writeFileSync(file, lockgate("findings", "report"));
  const page = await browser.newPage({ viewport: { width: 1150, height: 900 } });
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
  const started = performance.now();
  await page.goto(pathToFileURL(file).href);
  console.log(
    `${await page.getByRole("status").innerText()} after ${Math.round(performance.now() - started)} ms`,
  );
  return page;
}

async function total(page: Page, label: string): Promise<string> {
  return await page.locator("#totals > div", { hasText: label }).locator("dd").innerText();
}

async function assertShown(page: Page, text: string): Promise<void> {
  assert.equal(await page.getByRole("status").innerText(), text);
}

async function smallReport(): Promise<void> {
  writeFileSync(`${MARKUP}.md`, "[a](<gone/script\\>.md>)\n");
  writeFileSync(
    "Dockerfile",
    "# lockgate: ignore from_latest reason: </script>nightly\nFROM alpine:latest\n",
  );
  const pod = { containers: [{ name: "a", image: "a:1" }] };
  writeFileSync(
    "pod.yaml",
    JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec: pod }),
  );
  const audit = JSON.parse(lockgate("audit", "pod.yaml", "--fail-on", "never", "--output", "json"));
  const page = await openReport();
  const stats = JSON.parse(lockgate("findings", "stats", "--output", "json"));
  assert.equal(await total(page, "Errors"), String(stats.by_severity.error));
  assert.equal(await total(page, "Ignored"), "1");
  assert.equal(await total(page, "Audit"), `${audit.grade} (${audit.score})`);
  assert.equal(await page.locator("#days li").count(), 7);

  await page.locator("#list summary").first().click();
  assert.match(await page.locator("#list details[open]").innerText(), /notes\.txt.*Fix: .*lockgate fix \d/s);
  assert.deepEqual(problems, []);
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(screenshots, `report-${colorScheme}.png`) });
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ preload: false })");
    assert.deepEqual(violations, [], JSON.stringify(violations, null, 1));
  }

  await page.getByLabel("Search").fill("<IMG src");
  await page.getByLabel("Severity").selectOption("warning");
  await assertShown(page, "Showing 1 of 1");
  assert.ok((await page.locator("#list").innerText()).includes(`${MARKUP}.md`));
  assert.equal(await page.locator("img").count(), 0);
  await page.getByRole("button", { name: "merge_conflict_markers" }).click();
  assert.match(await page.locator("#list").innerText(), /^error .*notes\.txt:1\S*$/);
  await page.getByLabel("Status").selectOption("ignored");
  await assertShown(page, "No findings match");
  await page.locator("#gate").selectOption("");
  assert.match((await page.locator("#list").textContent()) ?? "", /Reason: <\/script>nightly/);
  await page.setViewportSize({ width: 340, height: 700 });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 340);
}

async function largeReport(): Promise<void> {
  for (let file = 0; file < MANY / 1000; file++) {
    const links = Array.from({ length: 1000 }, (_, line) => `[a](gone/${file}/${line}.md)\n\n`);
    writeFileSync(`many-${file}.md`, links.join(""));
  }
  const page = await openReport();
  await page.getByLabel("Search").fill("many-");
  await assertShown(page, "Showing 100 of 50,000");
  await page.getByRole("button", { name: "Show more" }).click();
  await assertShown(page, "Showing 200 of 50,000");
  await page.getByLabel("Search").fill("gone/49/999.md");
  await assertShown(page, "Showing 1 of 1");
}

try {
  await smallReport();
  await largeReport();
  assert.deepEqual(problems, []);
  console.log("ok: report");
} finally {
  await browser.close();
}
