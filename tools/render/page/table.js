// The table of kernels: searching, sorting and grouping.
import { amend, choice, ENTER, followQuietly, go, STAY } from "page/address.js";
import { aside, fill, linkedRow, make, markChosen, stepThroughLinks } from "page/dom.js";

const ROWS_AT_A_TIME = 80;
const NAME = "name";

// Each word may stand anywhere in what the row shows, or in the kernel's whole name.
function matches(row, group, wanted) {
  const text = `${row.name} ${row.about} ${row.whole_name} ${group.title ?? ""}`.toLowerCase();
  return wanted.split(/\s+/).every((word) => text.includes(word));
}

// A cell is its text and, for a figure, its value. An empty cell has neither.
function sortKey(item, column) {
  if (column === NAME) return item.name ?? item.title;
  const [text, value] = item.cells[Number(column)] ?? [];
  return value ?? text;
}

// Figures go largest first and words from A, unless `sort` starts with "-". Empty cells come last.
function comparer(sort) {
  const column = sort.replace(/^-/, "");
  const sign = sort.startsWith("-") ? -1 : 1;
  return (first, second) => {
    const [a, b] = [sortKey(first, column), sortKey(second, column)];
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return sign * (typeof a === "number" ? b - a : a.localeCompare(b));
  };
}

// The groups that have a matching row, in order. Without a grouping there is one, with no title.
function arranged(rows, grouping, { find, sort }) {
  const wanted = (find ?? "").trim().toLowerCase();
  const groups = (grouping?.groups ?? [{ rows: [...rows.keys()], cells: [] }])
    .map((group) => ({
      ...group,
      rows: group.rows.map((i) => rows[i]).filter((row) => row && matches(row, group, wanted)),
    }))
    .filter((group) => group.rows.length);
  if (!sort) return groups;
  const order = comparer(sort);
  for (const group of groups) group.rows.sort(order);
  return groups.sort((a, b) => order(a, b) || order(a.rows[0], b.rows[0]));
}

// Clicks go from the usual direction to the reverse, and then back to the ranking.
function sortHeading(column, key, isFigure, sort) {
  const cycle = [key, `-${key}`, null];
  const step = cycle.indexOf(sort);
  const next = cycle[(step + 1) % cycle.length];
  const button = make(
    "button",
    { id: `sort-${key}`, onclick: () => go({ sort: next, at: "kernels" }, STAY) },
    make("span", column.title),
    column.note && make("small", column.note),
  );
  const cell = make("th", { scope: "col" }, button);
  if (sort && step >= 0) cell.ariaSort = (step === 0) === isFigure ? "descending" : "ascending";
  return cell;
}

function cellsOf(item, columns) {
  const nothing = item.title ? "" : "–";
  return columns.map((column) => {
    const [text, value] = item.cells[column];
    return make(value === null ? "td.words" : "td", text ?? nothing);
  });
}

function kernelRow(row, columns) {
  const link = choice(row.id, { kernel: row.id, at: "kernel" }, row.name, ENTER);
  link.className = "name";
  return linkedRow("tr", make("td", link, make("small", row.about)), cellsOf(row, columns));
}

function groupRow(group, columns) {
  return make("tr.group", make("th", { scope: "row" }, group.title), cellsOf(group, columns));
}

export class KernelTable {
  constructor(data) {
    this.data = data;
    this.groupings = data.groupings ?? [];
    this.search = make("input", { id: "search", type: "search", autocomplete: "off" });
    this.search.oninput = () => amend({ find: this.search.value || null, at: "kernels" });
    this.search.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      this.box.querySelector("tbody a[tabindex='0']")?.focus();
    };
    this.grouper = make(
      "select",
      { id: "group" },
      make("option", { value: "kernel" }, "nothing"),
      this.groupings.map((grouping) => make("option", { value: grouping.key }, grouping.title)),
    );
    this.grouper.onchange = () => go({ group: this.grouper.value, at: "kernels" }, STAY);
    this.count = make("span.quiet", { id: "count", role: "status" });
    this.box = stepThroughLinks(make("div.box"), followQuietly);
    this.box.onscroll = () => {
      const below = this.box.scrollHeight - this.box.scrollTop;
      if (below < 3 * this.box.clientHeight) this.drawUpTo(this.drawn + ROWS_AT_A_TIME);
    };
    this.notes = make("div");
  }

  parts() {
    const controls = make(
      "div.controls",
      make("h2", "Kernels"),
      make("label", "Search ", this.search),
      this.groupings.length > 0 && make("label", "Group by ", this.grouper),
      this.count,
    );
    return [controls, this.box, this.notes];
  }

  groupingAt(place) {
    return this.groupings.find((each) => (place.group ? each.key === place.group : each.is_first));
  }

  // Thousands of rows are slow to lay out, so more are added as the reader nears the end.
  drawUpTo(end) {
    const items = this.items.slice(this.drawn, end);
    const rowOf = (item) => (item.title ? groupRow : kernelRow)(item, this.columns);
    const rows = items.map(rowOf);
    for (const row of rows) row.querySelector("a")?.setAttribute("tabindex", "-1");
    this.body.append(...rows);
    this.drawn += items.length;
  }

  headings(rows, sort) {
    const isFigure = (column) => rows.some((row) => row.cells[column][1] != null);
    return [
      sortHeading({ title: "Kernel" }, NAME, false, sort),
      this.columns.map((i) => sortHeading(this.data.columns[i], `${i}`, isFigure(i), sort)),
    ];
  }

  rebuild(place) {
    const grouping = this.groupingAt(place);
    const source = grouping?.rows ? grouping : this.data;
    const groups = arranged(source.rows, grouping, place);
    const isUsed = (column) => source.rows.some((row) => row.cells[column].length);
    const focused = this.box.contains(document.activeElement) && document.activeElement.id;
    this.columns = [...this.data.columns.keys()].filter(isUsed);
    this.rows = groups.flatMap((group) => group.rows);
    this.items = groups.flatMap((group) => (group.title ? [group, ...group.rows] : group.rows));
    this.body = make("tbody");
    this.drawn = 0;
    const head = make("thead", make("tr", this.headings(source.rows, place.sort)));
    fill(this.box, make("table", head, this.body));
    fill(this.notes, this.legend(), aside(source.rows_left_out ?? grouping?.groups_left_out));
    this.box.scrollTop = 0;
    this.count.textContent = `${this.rows.length} of ${source.rows.length}`;
    this.grouper.value = grouping?.key ?? "kernel";
    if (this.search.value !== (place.find ?? "")) this.search.value = place.find ?? "";
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  legend() {
    const marks = Object.entries(this.data.marks).filter(([mark]) =>
      this.rows.some((row) => row.cells.some(([text]) => text?.includes(mark))),
    );
    return aside(marks.map(([mark, meaning]) => `${mark} ${meaning}`).join(" "));
  }

  // Gives the row that is chosen: the one asked for, or the first if the search hides that one.
  // A kernel that has a detail and no row stands for itself.
  show(place, hasDetail) {
    const arrangement = JSON.stringify([place.find, place.sort, place.group]);
    const isRearranged = this.arrangement !== undefined && arrangement !== this.arrangement;
    if (arrangement !== this.arrangement) this.rebuild(place);
    this.arrangement = arrangement;
    let row =
      this.rows.find((each) => each.id === place.kernel) ??
      this.rows.find((each) => each.detail === place.kernel);
    if (!row && !place.find && hasDetail) row = { id: place.kernel, detail: place.kernel };
    row ??= this.rows[0];
    this.drawUpTo(Math.max(this.items.indexOf(row), 0) + ROWS_AT_A_TIME);
    markChosen(this.box, row?.id);
    if (isRearranged && place.at === "kernels") this.box.scrollTop = 0;
    return row;
  }
}
