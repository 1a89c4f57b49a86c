// One source line: a warp before and after its fix, and the words for both.
import { choice } from "page/address.js";
import { aside, labelled, make } from "page/dom.js";
import { warpsSideBySide } from "page/warp.js";

export const NOT_SAMPLED = "No request was sampled here.";

function lineTitle(line, access) {
  if (!line.place) return make("h3", access.title);
  return make(
    "h3",
    line.place,
    " ",
    make("code", line.source),
    " ",
    make("span.quiet", access.kind),
  );
}

// Links to each of `items`, if there is more than one.
function switcher(label, items, chosen, linkTo) {
  if (items.length < 2) return null;
  const links = items.map((item) => {
    const link = linkTo(item);
    link.ariaCurrent = item === chosen ? "true" : null;
    return link;
  });
  return make("p.switcher", label, links);
}

export function lineDetail(line, place) {
  const access = line.accesses.find((each) => each.id === place.access) ?? line.accesses[0];
  const fix = access.fixes.find((each) => each.kind === place.fix) ?? access.fixes[0];
  const sides = [{ title: "Now", warp: access.warp, absence: NOT_SAMPLED, rows: access.rows }];
  if (fix) sides.push({ title: "Predicted", warp: fix.warp, absence: fix.no_warp, rows: fix.rows });
  return [
    lineTitle(line, access),
    switcher("Access", line.accesses, access, (each) =>
      choice(each.id, { line: line.id, access: each.id, at: "lanes" }, each.title),
    ),
    switcher("Fixes", access.fixes, fix, (each) =>
      choice(each.kind, { fix: each.kind, at: "lanes" }, each.kind),
    ),
    make("div.advice", labelled([["Cause", access.cause], ...(fix?.advice ?? [])])),
    warpsSideBySide(sides),
    aside(line.lesser),
  ];
}
