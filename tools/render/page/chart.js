// A kernel's figures as pictures: its traffic at each level, and its launches in order.
import { aside, bar, heading, make, sized } from "page/dom.js";

// `most` is the number of sectors that fills a bar.
export function trafficTable(levels, most) {
  if (!levels.length) return null;
  const hasRequests = levels.some((level) => level.a_request);
  const rows = levels.map((level) =>
    make(
      level.name.endsWith("L1") ? "tr.first" : "tr",
      make("th", { scope: "row" }, level.name),
      make("td", level.a_launch),
      hasRequests && make("td", level.a_request),
      make("td", level.a_warp),
      make("td.room", bar("used", level.sectors / most)),
    ),
  );
  const headings = [
    heading("Traffic"),
    heading("Sectors", "a launch"),
    hasRequests && heading("Sectors", "a request"),
    heading("Sectors", "a warp"),
    make("td"),
  ];
  return make("table.traffic", make("thead", make("tr", headings)), make("tbody", rows));
}

export function mostSectors(kernels) {
  return Math.max(...kernels.flatMap((kernel) => kernel.traffic.map((level) => level.sectors)));
}

function faultMark(chart) {
  const side = chart.fault_at > 0.5 ? "late" : "early";
  return sized(make(`div.fault.${side}`, make("span", chart.fault)), { left: chart.fault_at });
}

export function launchChart(chart) {
  const columns = chart.thousandths.map((height) =>
    make("div.column", height !== null && sized(make("div"), { height: height / 1000 })),
  );
  const ticks = chart.ticks.map((text) => make("span", text));
  return make(
    "figure.chart",
    make("h4", chart.title),
    make(
      "div.axes",
      make("div.up", ticks),
      make("div.plot", columns, chart.fault && faultMark(chart)),
      make("div"),
      make(
        "div.along",
        make("span", chart.first),
        make("span", "this kernel's launches, in order"),
        make("span", chart.last),
      ),
    ),
    aside(chart.caption),
  );
}
