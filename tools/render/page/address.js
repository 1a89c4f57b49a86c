// The reader's place is the URL's fragment, so it survives a reload, Back, and being sent on:
//   #kernel=ID&line=ID&access=ID&fix=KIND&find=TEXT&group=KEY&sort=COLUMN&at=SECTION
import { make } from "page/dom.js";

// To choose one of these is to give up those after it.
const NESTED = ["kernel", "line", "access", "fix"];

// How far a move scrolls to the section that `at` names.
export const STAY = "stay";
export const GLIMPSE = "glimpse"; // only as far as it takes to see the outcome
export const ENTER = "enter"; // to its top, and the focus moves there

let show = () => {};

export function place() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

// A value of null removes its key.
function fragmentWith(changes) {
  const next = place();
  const outermost = NESTED.findIndex((key) => key in changes);
  if (outermost >= 0) for (const key of NESTED.slice(outermost)) delete next[key];
  const entries = Object.entries({ ...next, ...changes }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(entries)}`;
}

// For small steps, such as a typed letter, which Back should not have to undo one by one.
export function amend(changes) {
  history.replaceState(history.state, "", fragmentWith(changes));
  show(STAY);
}

// Writes down what is shown, where that is not what the URL asked for.
export function correct(changes) {
  history.replaceState(history.state, "", fragmentWith(changes));
}

export function go(changes, scroll) {
  history.replaceState({ scroll: scrollY }, "");
  history.pushState(null, "", fragmentWith(changes));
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
    show(ENTER);
    if (history.state) scrollTo(0, history.state.scroll);
  };
  show = shower;
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  addEventListener("beforeunload", () => history.replaceState({ scroll: scrollY }, ""));
  arrive();
}
