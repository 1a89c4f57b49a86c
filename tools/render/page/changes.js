// What the page opens with: findings, where the time goes, and the changes worth making.
import { jump } from "page/address.js";
import { aside, heading, labelled, make, nextStep, sized } from "page/dom.js";

const FINDINGS_IN_SIGHT = 4;
const CHANGES_IN_FULL = 3;
const CHANGES_IN_SIGHT = 13;

function folded(title, items) {
  return items.length > 0 && make("details", make("summary", `${title} (${items.length})`), items);
}

export function findingList(findings, leftOut) {
  const items = findings.map((finding) => make("p.finding", finding.text));
  if (!items.length) return null;
  return make(
    "div.findings",
    { role: "group", ariaLabel: "Findings" },
    items.slice(0, FINDINGS_IN_SIGHT),
    folded("More findings", items.slice(FINDINGS_IN_SIGHT)),
    aside(leftOut),
  );
}

export function recordingLine(recording, label) {
  return make("p.recording", label, make("code", recording.command), " ", recording.summary);
}

function timeBar(slices) {
  if (!slices.length) return null;
  const pieces = slices.map((slice, i) => {
    const piece = make(
      "div.slice",
      { title: `${slice.name}: ${slice.share_text}` },
      slice.saved > 0 && sized(make("div.saved"), { width: slice.saved }),
      make("span", "ABCDEF"[i]),
    );
    return sized(piece, { width: slice.share });
  });
  const keys = slices.map((slice, i) =>
    make(
      "li",
      make("b", "ABCDEF"[i]),
      ` ${slice.share_text} `,
      slice.kernel ? kernelLink(slice) : slice.name,
      slice.saving_text && make("span.saving", ` ${slice.saving_text} could be saved`),
    ),
  );
  return make(
    "figure.time",
    make(
      "figcaption.quiet",
      "GPU time, by kernel",
      slices.some((slice) => slice.saved > 0) && [make("span.key.waste"), "could be saved"],
    ),
    make("div.slices", { ariaHidden: "true" }, pieces),
    make("ul", keys),
  );
}

function transferTable([headings, ...rows]) {
  if (!rows.length) return null;
  const cellsOf = ([name, ...figures]) => [
    make("th", { scope: "row" }, name),
    figures.map((text) => make("td", text)),
  ];
  return make(
    "table.transfers",
    make(
      "thead",
      make(
        "tr",
        headings.map((title) => heading(title)),
      ),
    ),
    make(
      "tbody",
      rows.map((row) => make("tr", cellsOf(row))),
    ),
  );
}

// The table leads to the same kernels, so Tab passes over these on its way to the changes.
function kernelLink(slice) {
  const link = jump("a.name", { kernel: slice.kernel, find: null, at: "kernel" }, slice.name);
  link.tabIndex = -1;
  return link;
}

function changeTitle(change, number) {
  const at = change.target.access ? "lanes" : "kernel";
  return [
    make("span.rank", `${number}`),
    jump("a.place", { ...change.target, find: null, at }, change.place),
    make("code.source", change.source),
    make("span.saving", change.saving ? `saves ${change.saving}, ${change.share}` : change.kind),
  ];
}

function changeCard(change, index) {
  const title = changeTitle(change, index + 1);
  if (change.worthwhile && index < CHANGES_IN_FULL)
    return make("article.change", make("h3.title", title), labelled(change.rows));
  return make("details.change", make("summary", make("span.title", title)), labelled(change.rows));
}

export function summary(data) {
  const cards = data.changes.map(changeCard);
  const worthwhile = cards.filter((_, i) => data.changes[i].worthwhile);
  return [
    recordingLine(data.recording),
    make("h1", data.headline),
    findingList(data.findings, data.findings_left_out),
    nextStep(data.next_step),
    timeBar(data.time),
    data.warnings.length > 0 && make("div.warnings", labelled(data.warnings)),
    worthwhile.slice(0, CHANGES_IN_SIGHT),
    folded("Smaller changes", worthwhile.slice(CHANGES_IN_SIGHT)),
    folded("Changes that would not pay", cards.slice(worthwhile.length)),
    aside(data.changes_left_out),
    transferTable(data.transfers),
    make("div.remarks", labelled(data.remarks)),
  ];
}
