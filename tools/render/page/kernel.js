// One kernel: what limits it, its source with the waste beside each line, and its traffic.
import { choice, followQuietly } from "page/address.js";
import { findingList } from "page/changes.js";
import { launchChart, mostSectors, trafficTable } from "page/chart.js";
import {
  aside,
  bar,
  fill,
  heading,
  labelled,
  linkedRow,
  make,
  markChosen,
  nextStep,
  stepThroughLinks,
} from "page/dom.js";
import { lineDetail } from "page/line.js";

const FIGURE_COLUMNS = 4;

export function kernelTitle(kernel) {
  const whole = make(
    "details.whole",
    make("summary", "Whole name"),
    make("code", kernel.whole_name),
  );
  return [make("h2", make("code", kernel.name)), kernel.whole_name !== kernel.name && whole];
}

function sourceRow(row, mostWaste) {
  const number = make("td.number", `${row.number ?? ""}`);
  if (!row.line)
    return make("tr", number, make("td.code", { colSpan: FIGURE_COLUMNS + 1 }, row.text));
  const waste = row.waste > 0;
  return linkedRow(
    "tr",
    number,
    make("td.code", row.text),
    make("td.words", choice(row.line, { line: row.line, at: "lanes" }, row.access)),
    make("td", row.cost, waste && make("span.quiet", ` / ${row.ideal}`)),
    make("td.words", row.cause),
    make(
      "td.room",
      make(
        "div.waste-cell",
        make("span", waste && row.waste_text),
        bar("waste", row.waste / mostWaste),
      ),
    ),
  );
}

function sourceRows(listing) {
  const mostWaste = Math.max(...listing.map((row) => row.waste ?? 0));
  const across = (what, text) => make(what, make("td", { colSpan: FIGURE_COLUMNS + 2 }, text));
  return listing.map((row, i) => [
    row.file && across("tr.file", row.file),
    !row.file && row.number > listing[i - 1].number + 1 && across("tr.gap", "⋯"),
    sourceRow(row, mostWaste),
  ]);
}

function sourceBox(listing) {
  const headings = [
    heading("Line"),
    heading("Source"),
    heading("Access"),
    heading("A request takes", "traced / ideal"),
    heading("Cause"),
    heading("Waste", "share, and amount"),
  ];
  const table = make(
    "table.listing",
    make("thead", make("tr", headings)),
    make("tbody", sourceRows(listing)),
  );
  return stepThroughLinks(make("div.box", table), followQuietly);
}

export function noteList(notes) {
  return make(
    "ul.notes",
    notes.map((note) => make("li", note)),
  );
}

// Gives the kernel's parts, and a function that shows the line of a place among them.
export function kernelView(kernel, data) {
  const findings = data.findings.filter((finding) => finding.whole_name === kernel.whole_name);
  const box = kernel.listing && sourceBox(kernel.listing);
  const lanes = make("section", { id: "lanes", ariaLabel: "Lanes", tabIndex: -1 });
  const parts = [
    kernelTitle(kernel),
    labelled(kernel.facts),
    findingList(findings),
    nextStep(kernel.next_step),
    kernel.fixes.map((rows) => make("div.advice", labelled(rows))),
    box && [box, aside(kernel.listing_note), aside(kernel.listing_left_out), lanes],
    make(
      "div.pair",
      make("div", trafficTable(kernel.traffic, mostSectors([kernel])), noteList(kernel.notes)),
      kernel.charts.length > 0 && make("div", kernel.charts.map(launchChart)),
    ),
  ];
  const showLine = (place) => {
    if (!box) return;
    const isListed = place.line && kernel.listing.some((row) => row.line === place.line);
    const asked = kernel.lines.find((each) => each.id === place.line);
    const line = asked ?? (isListed ? null : kernel.lines[0]);
    markChosen(box, line?.id ?? place.line);
    fill(lanes, line ? lineDetail(line, place) : aside(kernel.lines_left_out));
  };
  return { parts, showLine };
}
