// The reader's place is the URL's fragment, so it survives a reload, Back, and being sent on:
//   #kernel=ID&line=ID&access=ID&fix=KIND&find=TEXT&group=KEY&sort=COLUMN&at=SECTION
import { make } from "page/dom.js";

// To choose one of these is to give up those after it.
const NESTED = ["kernel", "line", "access", "fix"];

// How far a move scrolls to the section that `at` names.
export const STAY = "stay";
export const GLIMPSE = "glimpse"; // only as far as it takes to see the outcome
export const ENTER = "enter"; // to its top, and the focus moves there

// Browsers ignore a page that writes its URL as often as a held key repeats. So the place is kept
// here, and small steps reach the URL once they pause.
const PAUSE_MS = 100;
let fragment = location.hash;
let pending;
let show = () => {};

export function place() {
  return Object.fromEntries(new URLSearchParams(fragment.slice(1)));
}

// A value of null removes its key.
function fragmentWith(changes) {
  const next = place();
  const outermost = NESTED.findIndex((key) => key in changes);
  if (outermost >= 0) for (const key of NESTED.slice(outermost)) delete next[key];
  const entries = Object.entries({ ...next, ...changes }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(entries)}`;
}

function writeDown(state) {
  clearTimeout(pending);
  history.replaceState(state, "", fragment);
}

// Changes the place without showing it, as when what is shown is not what the URL asked for.
export function correct(changes) {
  fragment = fragmentWith(changes);
  clearTimeout(pending);
  pending = setTimeout(() => writeDown(history.state), PAUSE_MS);
}

// For small steps, such as a typed letter, which Back should not have to undo one by one.
export function amend(changes) {
  correct(changes);
  show(STAY);
}

export function go(changes, scroll) {
  writeDown({ scroll: scrollY });
  fragment = fragmentWith(changes);
  history.pushState(null, "", fragment);
  show(scroll);
}

// The link is renewed before use, so that copying it keeps the search and the order of the moment.
export function leadTo(node, changes, scroll) {
  const renew = () => {
    node.href = fragmentWith(changes);
  };
  renew();
  return Object.assign(node, {
    changes,
    onpointerdown: renew,
    onfocus: renew,
    onclick(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go(changes, scroll);
    },
  });
}

export function jump(what, changes, ...children) {
  return leadTo(make(what, children), changes, ENTER);
}

// One of several, told apart by `key`.
export function choice(key, changes, text, scroll = GLIMPSE) {
  const link = leadTo(make("a", text), changes, scroll);
  link.dataset.key = key;
  return link;
}

export function followQuietly(link) {
  amend(link.changes);
}

// Calls `shower` now, and whenever the place changes.
export function watchPlace(shower) {
  const arrive = () => {
    clearTimeout(pending);
    fragment = location.hash;
    show(ENTER);
    if (history.state) scrollTo(0, history.state.scroll);
  };
  show = shower;
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  addEventListener("beforeunload", () => writeDown({ scroll: scrollY }));
  arrive();
}
