// One request: its 32 lanes, and the sectors or the banks that they touch.
import { aside, labelled, make, sized } from "page/dom.js";

const LINE_BYTES = 128;
const SECTOR_BYTES = 32;
const WORD_BYTES = 4;
const LANES = 32;
const LANES_IN_A_ROW = 16;

const grouped = (number) => number.toLocaleString("en-US");
const startOf = (offset, size) => offset - (offset % size);

// A piece is a run of bytes in one row of the drawing. In local memory a lane has one for each word.
function piecesOf(warp, lane) {
  const offset = warp.offsets[lane];
  if (offset === null) return [];
  const column = offset % LINE_BYTES;
  if (warp.space === "shared") {
    const bytes = Math.max(warp.width, WORD_BYTES);
    return [{ row: warp.wavefronts[lane], column: startOf(column, WORD_BYTES), bytes }];
  }
  const bytes = warp.space === "local" ? Math.min(warp.width, WORD_BYTES) : warp.width;
  return Array.from({ length: warp.width / bytes }, (_, word) => ({
    row: offset - column + word * LINE_BYTES,
    column,
    bytes,
  }));
}

function threadText(warp, lane) {
  if (!warp.threads) return "";
  const [width, height, depth] = warp.threads;
  const number = warp.number * LANES + lane;
  const row = Math.floor(number / width);
  const thread = [number % width, row % height, Math.floor(row / height)];
  return thread[2] < depth ? `, thread (${thread.join(", ")})` : ", no thread";
}

function bankText(warp, lane) {
  const [piece] = piecesOf(warp, lane);
  const first = piece.column / WORD_BYTES;
  const last = first + piece.bytes / WORD_BYTES - 1;
  return `${last > first ? `banks ${first}–${last}` : `bank ${first}`}, wavefront ${piece.row + 1}`;
}

function laneText(warp, lane) {
  const who = `Lane ${lane}${threadText(warp, lane)}`;
  const offset = warp.offsets[lane];
  if (offset === null) return `${who}: inactive.`;
  const what = `${who}: ${warp.width} ${warp.width === 1 ? "byte" : "bytes"} at +${grouped(offset)}`;
  if (warp.space === "shared") return `${what}, in ${bankText(warp, lane)}.`;
  return `${what}, in the sector at +${grouped(startOf(offset, SECTOR_BYTES))}.`;
}

function span(what, column, bytes, ...children) {
  return sized(make(what, children), { left: column / LINE_BYTES, width: bytes / LINE_BYTES });
}

// Lanes that want the same bytes share a piece, which shows the first one's number.
function drawRow(warp, row, pieces, nodesOfLane) {
  const shared = warp.space === "shared";
  const strip = make(shared ? "div.strip.banks" : "div.strip");
  const drawn = new Map();
  const once = (key, create) => {
    if (!drawn.has(key)) drawn.set(key, strip.appendChild(create()));
    return drawn.get(key);
  };
  for (const { lane, column, bytes } of pieces) {
    const start = startOf(column, SECTOR_BYTES);
    if (!shared)
      nodesOfLane[lane].push(
        once(`sector ${start}`, () => span("div.sector", start, SECTOR_BYTES)),
      );
    const piece = once(column, () => span("div.piece", column, bytes, bytes > 2 && `${lane}`));
    piece.dataset.lane ??= lane;
    nodesOfLane[lane].push(piece);
  }
  return [make("div.offset", shared ? `${row + 1}` : `+${grouped(row)}`), strip];
}

function drawMemory(warp, nodesOfLane) {
  const rows = new Map();
  for (let lane = 0; lane < LANES; lane++) {
    for (const piece of piecesOf(warp, lane)) {
      if (!rows.has(piece.row)) rows.set(piece.row, []);
      rows.get(piece.row).push({ ...piece, lane });
    }
  }
  const shared = warp.space === "shared";
  const ticks = [0, 32, 64, 96].map((byte) =>
    make("span", shared ? `bank ${byte / WORD_BYTES}` : `byte ${byte}`),
  );
  return make(
    "div.memory",
    { ariaHidden: "true" },
    make("div.offset", shared ? "wavefront" : "line"),
    make("div.ticks", ticks),
    [...rows.keys()]
      .sort((a, b) => a - b)
      .map((row) => drawRow(warp, row, rows.get(row), nodesOfLane)),
  );
}

function whereText(warp) {
  if (!warp.block) return "One typical request. +0 is the start of its first line.";
  const start = warp.base ?? "the start of its first line";
  return `One request, by warp ${warp.number} of block (${warp.block.join(", ")}). +0 is ${start}.`;
}

// The lanes are one stop for Tab, and the arrow keys move among them.
function laneButtons(warp) {
  const buttons = warp.offsets.map((offset, lane) => {
    const button = make(offset === null ? "button.lane.idle" : "button.lane", `${lane}`);
    button.dataset.lane = lane;
    button.tabIndex = lane ? -1 : 0;
    button.ariaLabel = laneText(warp, lane);
    button.onkeydown = (event) => {
      const steps = { Left: -1, Right: 1, Up: -LANES_IN_A_ROW, Down: LANES_IN_A_ROW };
      const step = steps[event.key.replace("Arrow", "")];
      if (!step) return;
      event.preventDefault();
      buttons[(lane + step + LANES) % LANES].focus();
    };
    return button;
  });
  return buttons;
}

// Gives the drawing, and a function that lights one lane in it.
function picture({ title, warp, absence, rows }) {
  if (!warp)
    return {
      node: make(
        "figure.warp",
        make("h4", title),
        make("div.absent", aside(absence), labelled(rows)),
      ),
      light() {},
    };
  const buttons = laneButtons(warp);
  const nodesOfLane = buttons.map((button) => [button]);
  const readout = make("p.readout");
  const node = make(
    "figure.warp",
    make("h4", `${title}: ${warp.cost}`),
    aside(whereText(warp)),
    make("div.lanes", { role: "group", ariaLabel: `Lanes: ${title}` }, buttons),
    readout,
    make("div", drawMemory(warp, nodesOfLane), aside(warp.note), labelled(rows)),
  );
  const light = (lane) => {
    for (const lit of node.querySelectorAll(".lit")) lit.classList.remove("lit");
    for (const part of nodesOfLane[lane]) part.classList.add("lit");
    readout.textContent = laneText(warp, lane);
  };
  return { node, light };
}

// Each side has a title, a warp or a sentence on its absence, and rows of text to stand below it.
// A lane lights up on all sides at once.
export function warpsSideBySide(sides) {
  const pictures = sides.map(picture);
  const node = make(
    "div.pair",
    pictures.map((each) => each.node),
  );
  const point = (event) => {
    const lane = event.target.dataset?.lane;
    if (lane !== undefined) for (const each of pictures) each.light(Number(lane));
  };
  node.addEventListener("mousemove", point);
  node.addEventListener("focusin", point);
  const hasSectors = sides.some((side) => side.warp && side.warp.space !== "shared");
  const key = make(
    "p.quiet.legend",
    make("span.key.used"),
    "a lane's bytes",
    hasSectors && [make("span.key.waste"), "the rest of their 32-byte sector, which moves too"],
    make("span.hint", "Point at a lane, or use the arrow keys."),
  );
  return [sides.some((side) => side.warp) && key, node];
}
