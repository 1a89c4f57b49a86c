// Puts the page together, and keeps it in step with the URL.
import { correct, ENTER, GLIMPSE, go, leadTo, place, watchPlace } from "page/address.js";
import { summary } from "page/changes.js";
import { diffSummary, pairView } from "page/diff.js";
import { aside, byId, fill } from "page/dom.js";
import { kernelView } from "page/kernel.js";
import { KernelTable } from "page/table.js";

const data = JSON.parse(byId("data").textContent);
const isDiff = "old_recording" in data;
const details = new Map(data.details.map((detail) => [detail.id, detail]));
const table = new KernelTable(data);
const sectionLinks = document.querySelectorAll("nav a");

// What takes the focus in each section, if the section has it.
const ENTRIES = { top: ".place", kernels: "#search", kernel: "tr.chosen a", lanes: ".lane" };
const KEYS = { "/": "kernels", l: "lanes" };

let shown = { id: null };

function viewOf(id) {
  const detail = details.get(id);
  if (detail) return isDiff ? pairView(detail) : kernelView(detail, data);
  return { parts: aside(id ? data.details_left_out : "No kernel matches."), showLine() {} };
}

// The line is drawn anew, so a link in it that had the focus hands it to its successor.
function showKernel(id, now) {
  const line = JSON.stringify([now.line, now.access, now.fix]);
  const focusedKey = document.activeElement.closest("#lanes a")?.dataset.key;
  if (id !== shown.id) {
    shown = { id, view: viewOf(id) };
    fill(byId("kernel"), shown.view.parts);
  }
  if (line === shown.line) return;
  shown.line = line;
  shown.view.showLine(now);
  const links = [...document.querySelectorAll("#lanes a")];
  links.find((link) => link.dataset.key === focusedKey)?.focus({ preventScroll: true });
}

function enterSection(name) {
  if (!Object.hasOwn(ENTRIES, name)) {
    scrollTo(0, 0);
    return;
  }
  const section = byId(name) ?? byId("kernel");
  section.scrollIntoView();
  (section.querySelector(ENTRIES[name]) ?? section).focus({ preventScroll: true });
}

function show(scroll) {
  const asked = place();
  const row = table.show(asked, details.has(asked.kernel));
  if (asked.kernel && row && ![row.id, row.detail].includes(asked.kernel))
    correct({ kernel: row.id });
  showKernel(row?.detail, place());
  for (const link of sectionLinks) link.hidden = !byId(link.dataset.to)?.offsetHeight;
  if (scroll === ENTER) enterSection(asked.at);
  if (scroll === GLIMPSE) document.querySelector(".lanes")?.scrollIntoView({ block: "nearest" });
}

function onKey(event) {
  const isTyping = event.target.matches("input, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  go({ at: KEYS[event.key] }, ENTER);
}

document.title = `sectorlens: ${data.recording.command}`;
fill(byId("top"), isDiff ? diffSummary(data) : summary(data));
fill(byId("kernels"), table.parts());
byId("kernels").hidden = byId("kernel").hidden = !data.rows.length;
for (const link of sectionLinks) leadTo(link, { at: link.dataset.to }, ENTER);
addEventListener("keydown", onKey);
watchPlace(show);
