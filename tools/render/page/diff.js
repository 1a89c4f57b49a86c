// Two recordings: the totals, and a kernel and its lines before and after.
import { choice, followQuietly } from "page/address.js";
import { findingList, recordingLine } from "page/changes.js";
import { launchChart, mostSectors, trafficTable } from "page/chart.js";
import {
  aside,
  fill,
  heading,
  labelled,
  linkedRow,
  make,
  markChosen,
  nextStep,
  stepThroughLinks,
} from "page/dom.js";
import { kernelTitle, noteList } from "page/kernel.js";
import { NOT_SAMPLED } from "page/line.js";
import { warpsSideBySide } from "page/warp.js";

const SIDES = [
  ["old", "Before"],
  ["new", "After"],
];

export function diffSummary(data) {
  return [
    recordingLine(data.old_recording, make("b", "Before ")),
    recordingLine(data.recording, make("b", "After ")),
    make("h1", data.headline),
    findingList(data.findings, data.findings_left_out),
    make("div.totals", aside("Totals of the whole program"), labelled(data.totals)),
  ];
}

const keyOf = (pair) => `${pair.old?.id ?? ""}-${pair.new?.id ?? ""}`;

function linePairBox(pairs) {
  const rows = pairs.map((pair) =>
    linkedRow(
      "tr",
      make("td.words", choice(keyOf(pair), { line: keyOf(pair), at: "lanes" }, pair.change)),
      SIDES.map(([side]) => make("td.code", pair[side]?.source)),
      make("td.words", pair.text),
    ),
  );
  const headings = ["Verdict", "Before", "After", "Line"].map((title) => heading(title));
  const table = make(
    "table.listing.pairs",
    make("thead", make("tr", headings)),
    make("tbody", rows),
  );
  return stepThroughLinks(make("div.box", table), followQuietly);
}

function warpSide(kernel, wanted, title) {
  if (!wanted) return { title, absence: "This recording has no such line.", rows: [] };
  const line = kernel.lines.find((each) => each.id === wanted.id);
  if (!line) return { title, absence: kernel.lines_left_out, rows: [] };
  const [access] = line.accesses;
  return {
    title,
    warp: access.warp,
    absence: NOT_SAMPLED,
    rows: [["Cause", access.cause], ...access.rows],
  };
}

function kernelSide(kernel, title, most) {
  if (!kernel) return make("div", make("h3", title), aside("This recording has no such kernel."));
  return make(
    "div",
    make("h3", title),
    labelled(kernel.facts),
    nextStep(kernel.next_step),
    trafficTable(kernel.traffic, most),
    kernel.charts.map(launchChart),
    noteList(kernel.notes),
  );
}

// The same as kernelView gives, for a pair of kernels. Both sides' traffic is drawn to one scale.
export function pairView(pair) {
  const box = pair.line_pairs.length > 0 && linePairBox(pair.line_pairs);
  const lanes = make("section", { id: "lanes", ariaLabel: "Lanes", tabIndex: -1 });
  const most = mostSectors([pair.old, pair.new].filter(Boolean));
  const parts = [
    kernelTitle(pair),
    labelled(pair.facts),
    box && [box, aside(pair.line_pairs_left_out), lanes],
    make(
      "div.pair",
      SIDES.map(([side, title]) => kernelSide(pair[side], title, most)),
    ),
  ];
  const showLine = (place) => {
    if (!box) return;
    const lines = pair.line_pairs.find((each) => keyOf(each) === place.line) ?? pair.line_pairs[0];
    const sides = SIDES.map(([side, title]) => warpSide(pair[side], lines[side], title));
    markChosen(box, keyOf(lines));
    fill(lanes, make("h3", lines.text), warpsSideBySide(sides));
  };
  return { parts, showLine };
}
