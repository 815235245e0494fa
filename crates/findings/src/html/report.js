/**
 * @typedef {{ key: string, count: number }} Count
 * @typedef {{ gate: string, id: string, title: string, advice: string }} Rule
 * @typedef {[id: number, severity: string, status: string, rule: number, location: string, message: string, reason: string]} Row
 * @typedef {object} Stats
 * @property {Record<"error" | "warning" | "info", number>} by_severity
 * @property {Record<"open" | "ignored" | "resolved", number>} by_status
 * @property {Count[]} by_gate
 * @property {Count[]} top_files
 * @property {{ date: string, count: number }[]} last_7_days
 * @typedef {{ project: string, score: number, grade: string, scope: string }} Score
 * @typedef {{ project: string | null, made: number, stats: Stats, scores: Score[], rules: Rule[], rows: Row[] }} Data
 */

/** Only this many rows are made at a time, so the page's speed does not depend on its findings. */
const PAGE = 100;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {number} count */
const figure = (count) => count.toLocaleString("en");

/**
 * Strings become text nodes, never markup.
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * Messages put names between backticks.
 * @param {string} text
 */
const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? make("code", "", part) : part));

/** @type {Data} */
const data = JSON.parse(byId("data").textContent);
const findings = data.rows.map(([id, severity, status, place, location, message, reason]) => {
  const rule = /** @type {Rule} */ (data.rules[place]);
  const searched = `#${id}\n${rule.id}\n${rule.title}\n${location}\n${message}`.toLowerCase();
  return { id, severity, status, rule, location, message, reason, searched };
});
let matching = findings;

function showTotals() {
  const { by_severity, by_status } = data.stats;
  /** @type {[label: string, value: string, className: string][]} */
  const totals = [
    ["Errors", figure(by_severity.error), by_severity.error ? "error" : ""],
    ["Warnings", figure(by_severity.warning), by_severity.warning ? "warning" : ""],
    ["Info", figure(by_severity.info), ""],
    ["Ignored", figure(by_status.ignored), ""],
    ["Resolved", figure(by_status.resolved), ""],
  ];
  for (const { project, score, grade, scope } of data.scores) {
    const subject = [data.project ? "" : project, scope].filter(Boolean).join(", ");
    totals.push([subject ? `Audit of ${subject}` : "Audit", `${grade} (${score})`, ""]);
  }
  for (const [label, value, className] of totals) {
    byId("totals").append(make("div", "", make("dt", "", label), make("dd", className, value)));
  }
}

/**
 * @param {string} id
 * @param {Count[]} counts
 * @param {string} [filter] The field that a click on a label fills in.
 */
function showBars(id, counts, filter) {
  const most = Math.max(1, ...counts.map(({ count }) => count));
  for (const { key, count } of counts) {
    const label = make(filter ? "button" : "span", "", key);
    if (filter) label.addEventListener("click", () => showOnly(filter, key));
    const bar = make("span", "bar");
    bar.style.width = `${(100 * count) / most}%`;
    byId(id).append(make("li", "", label, make("span", "", figure(count)), bar));
  }
  if (counts.length === 0) byId(id).append(make("li", "dim", "None"));
}

/**
 * @param {string} filter
 * @param {string} value
 */
function showOnly(filter, value) {
  const values = { query: "", severity: "", gate: "", status: "open", [filter]: value };
  for (const [id, text] of Object.entries(values)) field(id).value = text;
  applyFilters();
  field(filter).focus();
}

/** @param {(typeof findings)[number]} finding */
function row({ id, severity, status, rule, location, message, reason }) {
  const title = status === "open" ? rule.title : `${rule.title} (${status})`;
  const summary = make(
    "summary",
    "",
    make("b", severity, severity),
    " ",
    title,
    " ",
    make("code", "dim", location),
  );
  const details = make("details", "", summary, make("p", "", ...withCode(message)));
  if (reason) details.append(make("p", "", make("b", "", "Reason: "), reason));
  if (status !== "resolved") details.append(make("p", "", make("b", "", "Fix: "), ...withCode(rule.advice)));
  details.append(
    make("p", "dim", ...withCode(`\`${rule.id}\`. \`lockgate fix ${id}\` has the recipe or the steps.`)),
  );
  return make("li", "", details);
}

/** @returns {HTMLElement | undefined} The first new row. */
function showMore() {
  const list = byId("list");
  const rows = matching.slice(list.childElementCount, list.childElementCount + PAGE).map(row);
  list.append(...rows);
  const shown = list.childElementCount;
  byId("more").hidden = shown === matching.length;
  byId("count").textContent = shown
    ? `Showing ${figure(shown)} of ${figure(matching.length)}`
    : "No findings match";
  return rows[0];
}

function applyFilters() {
  const [status, severity, gate] = ["status", "severity", "gate"].map((id) => field(id).value);
  const query = field("query").value.trim().toLowerCase();
  matching = findings.filter(
    (finding) =>
      (!status || finding.status === status) &&
      (!severity || finding.severity === severity) &&
      (!gate || finding.rule.gate === gate) &&
      finding.searched.includes(query),
  );
  byId("list").replaceChildren();
  showMore();
}

byId("subject").textContent =
  `${data.project ?? "All projects"}, as of ${new Date(data.made).toLocaleString()}`;
showTotals();
showBars("gates", data.stats.by_gate, "gate");
showBars("files", data.stats.top_files, "query");
showBars(
  "days",
  data.stats.last_7_days.map(({ date, count }) => ({ key: date, count })),
);
byId("gate").append(
  ...[...new Set(data.rules.map(({ gate }) => gate))].sort().map((gate) => new Option(gate)),
);
byId("filters").addEventListener("input", applyFilters);
byId("more").addEventListener("click", () => showMore()?.querySelector("summary")?.focus());
applyFilters();
