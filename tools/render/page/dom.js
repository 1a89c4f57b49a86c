// Builds elements. Everything from the recording reaches the page as a text node, never as markup.

export const byId = (id) => document.getElementById(id);

// Children may be nested in arrays. Null, undefined and false are left out.
function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

// `what` is a tag with any classes, as in "td.number". A plain object after it holds properties.
export function make(what, ...children) {
  const [tag, ...classes] = what.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...present(children));
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
}

// Sets shares, from 0 to 1, as percentages: sized(node, { width: 0.5 }).
export function sized(node, shares) {
  for (const [property, share] of Object.entries(shares)) node.style[property] = `${100 * share}%`;
  return node;
}

export function bar(kind, share) {
  return make("div.track", share > 0 && sized(make(`div.bar.${kind}`), { width: share }));
}

export function aside(text) {
  return text ? make("p.quiet", text) : null;
}

// From pairs of a label and a text.
export function labelled(rows) {
  if (!rows.length) return null;
  return make(
    "dl",
    rows.map(([label, text], i) => [
      make("dt", label === rows[i - 1]?.[0] ? "" : label),
      make(`dd.${label.split(" ")[0].toLowerCase()}`, text),
    ]),
  );
}

export function nextStep(step) {
  if (!step) return null;
  return make("p.step", step.text, step.command && make("code.command", step.command));
}

export function heading(title, note) {
  return make("th", { scope: "col" }, title, note && make("small", note));
}

// Scrolls the box that holds `row`, and not the window, so far that the row shows.
export function showInBox(row) {
  const box = row?.closest(".box");
  if (!box) return;
  const outer = box.getBoundingClientRect();
  const inner = row.getBoundingClientRect();
  const top = outer.top + (box.querySelector("thead")?.offsetHeight ?? 0);
  if (inner.top < top || inner.bottom > outer.bottom)
    box.scrollTop += (inner.top + inner.bottom - top - outer.bottom) / 2;
}

// Makes the links in `box` one stop for Tab. Up and Down follow the link before or after.
export function stepThroughLinks(box, follow) {
  box.onkeydown = (event) => {
    const links = [...box.querySelectorAll("tbody a")];
    const at = links.indexOf(event.target);
    const to = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: links.length - 1 }[event.key];
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    if (!links[to]) return;
    links[to].focus({ preventScroll: true });
    follow(links[to]);
  };
  return box;
}

// Marks the row whose link has `key` as its data-key, and gives that link the stop for Tab.
export function markChosen(box, key) {
  const links = [...box.querySelectorAll("tbody a")];
  const chosen = links.find((link) => link.dataset.key === key);
  for (const link of links) {
    link.tabIndex = link === (chosen ?? links[0]) ? 0 : -1;
    link.ariaCurrent = link === chosen ? "true" : null;
    link.closest("tr").classList.toggle("chosen", link === chosen);
  }
  showInBox(chosen?.closest("tr"));
}

// A click anywhere in the row counts as one on its link, unless it selects text.
export function linkedRow(what, ...cells) {
  const row = make(`${what}.linked`, cells);
  row.onclick = (event) => {
    if (!event.target.closest("a") && getSelection().isCollapsed) row.querySelector("a").click();
  };
  return row;
}
