"use strict";
// Everything from the recording reaches the page as a text node, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

const number = (value) =>
  value === null
    ? "–"
    : value.toLocaleString("en-US", { maximumFractionDigits: value >= 100 ? 0 : 2 });
const percent = (value) => (value === null ? "–" : `${Math.floor(value * 1000 + 1e-6) / 10}%`);
const time = (ns) =>
  ns === null ? "–" : ns >= 1e6 ? `${number(ns / 1e6)} ms` : `${number(ns / 1e3)} µs`;
const mean = (sum, count) => (sum === null || !count ? null : sum / count);
const estimate = (kernel, value) =>
  (value !== null && kernel.requests_source === "estimated" ? "~" : "") + number(value);
const shortName = (name) => name.replace(/(\w+|\(anonymous namespace\))::/g, "");

function size(kernel, what) {
  const parts = ["x", "y", "z"].map((axis) => kernel[`${what}_${axis}`]);
  while (parts.length > 1 && parts.at(-1) === 1) parts.pop();
  return parts[0] === null ? "–" : parts.join("×");
}

function bar(fraction, kind) {
  const node = make("div", { className: `bar ${kind}` });
  node.style.width = `${100 * (fraction || 0)}%`;
  return make("td", { className: "room" }, node);
}

function table(headings, rows) {
  return make(
    "table",
    {},
    make(
      "thead",
      {},
      make(
        "tr",
        {},
        headings.map((text) => make("th", { scope: "col" }, text)),
      ),
    ),
    make("tbody", {}, rows),
  );
}

// A row that is chosen by a click anywhere, or from the keyboard through its button.
function choosableRow(label, title, cells, choose) {
  const row = make(
    "tr",
    {},
    make("td", {}, make("button", { className: "name", title }, label)),
    cells,
  );
  row.onclick = () => {
    row.parentNode.querySelector(".chosen")?.classList.remove("chosen");
    row.classList.add("chosen");
    choose();
  };
  return row;
}

// The warp picture

function describeLane(site, lane) {
  const number = site.sample.warp * 32 + lane;
  const thread = [
    number % site.block_x,
    Math.floor(number / site.block_x) % site.block_y,
    Math.floor(number / site.block_x / site.block_y),
  ];
  if (thread[2] >= site.block_z) return `Lane ${lane} holds no thread.`;
  const offset = site.sample.offsets[lane];
  return (
    `Lane ${lane} is thread (${thread.join(", ")})` +
    (offset === null
      ? ", and is inactive."
      : `: ${site.width} ${site.width === 1 ? "byte" : "bytes"} at ${site.sample.base} ${offset < 0 ? "-" : "+"} ${Math.abs(offset)}`)
  );
}

// Gives the drawing, and for each lane its unit (a sector or a bank), its piece of it and a name.
function drawUnits(site) {
  const shared = site.space === "shared";
  const local = site.space === "local";
  const placed = site.sample.offsets.map((offset, lane) =>
    offset === null || !local ? offset : Math.floor(offset / 4) * 128 + lane * 4,
  );
  const unitOf = (offset) =>
    shared ? ((Math.floor(offset / 4) % 32) + 32) % 32 : Math.floor(offset / 32);
  const keys = shared
    ? [...Array(32).keys()]
    : [...new Set(placed.filter((offset) => offset !== null).map(unitOf))].sort((a, b) => a - b);
  const label = (key) => (shared ? `${key}` : `${key < 0 ? "" : "+"}${key * 32}`);
  const units = new Map(
    keys.map((key) => [
      key,
      make(
        "div",
        { className: "unit" },
        label(key),
        make("div", { className: shared ? "" : "bytes" }),
      ),
    ]),
  );
  const pieces = new Map();
  const parts = placed.map((offset) => {
    if (offset === null) return null;
    const unit = units.get(unitOf(offset));
    const key = shared ? Math.floor(offset / 4) : offset;
    if (!pieces.has(key)) {
      const piece = make("div", { className: "piece" });
      if (!shared) {
        piece.style.left = `${((offset - unitOf(offset) * 32) / 32) * 100}%`;
        piece.style.width = `${(Math.min(site.width, local ? 4 : 32) / 32) * 100}%`;
      }
      pieces.set(key, unit.lastChild.appendChild(piece));
    }
    return {
      unit,
      piece: pieces.get(key),
      name: `${shared ? "bank" : "the sector at"} ${label(unitOf(offset))}`,
    };
  });
  return [make("div", { className: shared ? "units banks" : "units" }, [...units.values()]), parts];
}

function warpPicture(site) {
  if (!site.sample) return make("p", {}, "No request was sampled here.");
  const [drawing, parts] = drawUnits(site);
  const readout = make(
    "p",
    { id: "readout", role: "status" },
    "Point at a lane, or Tab to the lanes and use the arrow keys.",
  );
  const lanes = parts.map((part, lane) =>
    make(
      "button",
      {
        className: part ? "lane" : "lane idle",
        tabIndex: lane ? -1 : 0,
        ariaLabel: describeLane(site, lane),
      },
      `${lane}`,
    ),
  );
  const light = (lane) => {
    for (const node of picture.querySelectorAll(".lit")) node.classList.remove("lit");
    for (const node of [lanes[lane], parts[lane]?.unit, parts[lane]?.piece])
      node?.classList.add("lit");
    readout.textContent =
      describeLane(site, lane) + (parts[lane] ? `, in ${parts[lane].name}.` : "");
  };
  lanes.forEach((button, lane) => {
    button.onmouseenter = button.onfocus = () => light(lane);
    if (parts[lane]) parts[lane].piece.onmouseenter = () => light(lane);
    button.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -16, ArrowDown: 16 }[event.key];
      if (!step) return;
      event.preventDefault();
      lanes[(lane + step + 32) % 32].focus();
    };
  });
  const key =
    site.space === "shared"
      ? ["Banks; a column is as high as the words that are wanted from it."]
      : [
          "Sectors of 32 bytes:",
          make("span", { className: "key used" }),
          "used",
          make("span", { className: "key waste" }),
          "moved for nothing",
        ];
  const picture = make(
    "div",
    {},
    make("h3", {}, `Warp ${site.sample.warp} of block (${site.sample.block.join(", ")})`),
    make("div", { className: "lanes" }, lanes),
    readout,
    make("p", { className: "quiet" }, key),
    drawing,
  );
  return picture;
}

function advice(site) {
  const entry = (term, ...text) => [
    make("dt", {}, term),
    make("dd", { className: term.startsWith("Fix") ? "fix" : "" }, ...text),
  ];
  return make(
    "dl",
    {},
    entry("Traced", site.summary),
    site.rule ? entry("Rule", make("code", {}, `address = ${site.rule}`)) : [],
    entry(`Cause: ${site.cause ?? "unknown"}`, site.cause_text),
    site.fixes.flatMap((fix) =>
      entry(
        `Fix: ${fix.kind}`,
        make("p", {}, fix.text),
        make("p", {}, make("strong", {}, fix.prediction)),
        make("p", { className: "quiet" }, `Assumes: ${fix.assumes}`),
      ),
    ),
    site.notes.flatMap((note) => entry("Note", note)),
    site.check ? entry("Check", site.check) : [],
  );
}

// One kernel

function sourceLines(kernel) {
  const excess = (site) =>
    site.space === "shared"
      ? site.wavefronts - site.ideal_wavefronts
      : site.sectors - site.ideal_sectors;
  const most = Math.max(1, ...kernel.sites.map(excess));
  const detail = make("div", { className: "pair" });
  const rows = kernel.sites.map((site) => {
    const place =
      site.file === null
        ? `offset 0x${site.pc.toString(16)}`
        : `${site.file.split("/").pop()}:${site.line}`;
    return choosableRow(
      `${place}  ${site.source ?? ""}`,
      site.source ?? place,
      [
        make("td", {}, `${site.width} B ${site.space} ${site.op}`),
        make("td", {}, site.cause ?? "–"),
        make(
          "td",
          {},
          `${number(excess(site))} ${site.space === "shared" ? "wavefronts" : "sectors"}`,
        ),
        excess(site) ? bar(excess(site) / most, "waste") : make("td"),
      ],
      () => detail.replaceChildren(warpPicture(site), advice(site)),
    );
  });
  const list = make(
    "div",
    { className: "scroll" },
    table(["Line", "Access", "Cause", "Excess", ""], rows),
  );
  rows[0].onclick();
  return [
    make(
      "h3",
      {},
      kernel.site_count > rows.length
        ? `The worst ${rows.length} of ${kernel.site_count} sites`
        : "Source lines",
    ),
    list,
    kernel.sites[0].file === null &&
      make("p", { className: "quiet" }, "Compile with nvcc -lineinfo to get source lines."),
    detail,
  ];
}

function traffic(kernel) {
  const levels = [
    ["Loads at L1", "load_sectors"],
    ["from L2", "l2_read_sectors"],
    ["from DRAM", "dram_read_sectors"],
    ["Stores at L1", "store_sectors"],
    ["to L2", "l2_write_sectors"],
    ["to DRAM", "dram_write_sectors"],
  ].map(([label, key], i) => [
    label,
    mean(kernel[key], i % 3 ? kernel.counted_launches : kernel.measured_launches),
  ]);
  const most = Math.max(1, ...levels.map(([, value]) => value));
  return make(
    "div",
    {},
    make("h3", {}, "Traffic"),
    table(
      ["", "Sectors a launch", ""],
      levels.map(([label, value]) =>
        make(
          "tr",
          {},
          make("td", {}, label),
          make("td", {}, number(value)),
          value ? bar(value / most, "") : make("td"),
        ),
      ),
    ),
  );
}

function chart(title, series, show) {
  const known = series.filter((value) => value !== null);
  if (!known.length) return [];
  const svg = (tag, attributes) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    return node;
  };
  const most = Math.max(...known);
  const caption = `${title}: ${[...new Set([Math.min(...known), most].map((value) => show(value)))].join(" to ")}`;
  const drawing = svg("svg", {
    viewBox: `0 0 ${Math.max(series.length, 12)} 1`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": caption,
  });
  series.forEach((value, i) => {
    const height = (0.95 * value) / (most || 1);
    drawing
      .appendChild(svg("rect", { x: i + 0.1, y: 1 - height, width: 0.8, height }))
      .appendChild(svg("title", {}))
      .append(show(value));
  });
  return [make("p", { className: "quiet" }, caption), drawing];
}

function showKernel(kernel) {
  const facts = `Block ${size(kernel, "block")}, grid ${size(kernel, "grid")}; ${number(kernel.measured_launches)} of ${number(kernel.launches)} launches measured.`;
  byId("kernel").replaceChildren(
    make(
      "div",
      {},
      make(
        "h2",
        {},
        make(
          "code",
          { title: kernel.kernel },
          shortName(kernel.kernel).replace(/^(.{300}).+/s, "$1…"),
        ),
      ),
      make(
        "p",
        { className: "quiet" },
        facts,
        kernel.warp && ` One warp is ${kernel.warp}.`,
        kernel.nvtx_range && ` In ${kernel.nvtx_range}.`,
      ),
      kernel.sites.length
        ? sourceLines(kernel)
        : make(
            "p",
            {},
            "No access was traced here. Record with --mode counters,lanes to see lanes, causes and fixes.",
          ),
      make(
        "div",
        { className: "pair" },
        traffic(kernel),
        make(
          "div",
          {},
          make("h3", {}, "Over its launches"),
          chart("L1 sectors", kernel.sector_series, number),
          chart("Time", kernel.duration_series, time),
        ),
      ),
      make(
        "ul",
        {},
        kernel.notes.map((note) => make("li", {}, note)),
      ),
    ),
  );
}

// The kernel table

const columns = [
  ["Kernel", (k) => shortName(k.kernel)],
  ["Rank", (k) => k.rank, (k) => `${k.rank}`],
  ["Block", (k) => k.block_x * k.block_y * k.block_z, (k) => size(k, "block")],
  ["Launches", (k) => k.launches, (k) => number(k.launches)],
  [
    "Total time",
    (k) => k.duration_ns,
    (k) => time(k.duration_ns) + (k.inflated_durations ? "*" : ""),
  ],
  [
    "Sectors per load",
    (k) => k.load_sectors_per_request,
    (k) => estimate(k, k.load_sectors_per_request),
  ],
  [
    "Sectors per store",
    (k) => k.store_sectors_per_request,
    (k) => estimate(k, k.store_sectors_per_request),
  ],
  ["Efficiency", (k) => k.efficiency, (k) => percent(k.efficiency)],
];

function sortBy(heading, value) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const order = (a, b) =>
    a === null || b === null ? (a === null) - (b === null) : sign * ((a > b) - (a < b));
  byId("kernels").tBodies[0].append(
    ...data.kernels.sort((a, b) => order(value(a), value(b))).map((kernel) => kernel.row),
  );
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  for (const kernel of data.kernels)
    kernel.row.hidden = !`${kernel.kernel} ${kernel.nvtx_range ?? ""}`
      .toLowerCase()
      .includes(wanted);
  byId("count").textContent =
    `${data.kernels.filter((kernel) => !kernel.row.hidden).length} of ${data.kernels.length}` +
    (data.omitted
      ? `; ${number(data.omitted)} less important ones are left out to keep this file small`
      : "");
}

document.title = `sectorlens: ${data.command}`;
byId("command").textContent = data.command;
byId("runs").textContent = [
  ...new Set(data.runs.map((run) => `${run.mode} on ${run.gpu ?? run.host}`)),
].join("; ");
byId("findings").append(...data.findings.map((finding) => make("li", {}, finding.text)));
for (const [title, value] of columns) {
  const heading = make(
    "th",
    { scope: "col" },
    make("button", { onclick: () => sortBy(heading, value) }, title),
  );
  byId("kernels").tHead.rows[0].append(heading);
}
data.kernels.forEach((kernel, i) => {
  kernel.rank = i + 1;
  kernel.row = choosableRow(
    shortName(kernel.kernel),
    kernel.kernel,
    columns.slice(1).map(([, , show]) => make("td", {}, show(kernel))),
    () => showKernel(kernel),
  );
  byId("kernels").tBodies[0].append(kernel.row);
});
byId("search").oninput = search;
search();
data.kernels[0]?.row.onclick();
