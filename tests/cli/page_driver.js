// Uses the page as a person would, and writes what it saw into the document as JSON.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) =>
    all(selector)
      .filter((node) => !node.closest("[hidden]"))
      .map((node) => node.textContent);
  const named = (selector, text) => all(selector).find((node) => node.textContent.includes(text));
  const pointedAt = () => [texts(".lane.lit"), texts(".unit.lit"), texts("#readout")[0]];
  const seen = {
    ranked: texts("#kernels .name"),
    fixes: texts(".fix strong"),
    bars: all("svg rect").length,
  };

  all(".lane")[9].dispatchEvent(new MouseEvent("mouseenter"));
  seen.mouse = pointedAt();
  all(".lane")[0].focus();
  for (const key of ["ArrowDown", "ArrowRight"])
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key }));
  seen.focused = document.activeElement.textContent;
  seen.keyboard = pointedAt();

  seen.sorted = [1, 2].map(() => {
    named("#kernels th button", "Total time").click();
    return texts("#kernels .name");
  });
  all("#search")[0].value = " TILE ";
  all("#search")[0].dispatchEvent(new Event("input"));
  seen.found = texts("#kernels .name");
  named("#kernels .name", "tile").click();
  all(".lane")[3].dispatchEvent(new MouseEvent("mouseenter"));
  seen.banks = pointedAt();

  named("#kernels .name", "<img").click();
  seen.hostile = [...texts("#command"), ...texts("h2"), ...texts("#kernel .name").slice(0, 1)];
  seen.foreign = all("img, [src], [href]").length + performance.getEntriesByType("resource").length;
  seen.paper = getComputedStyle(document.body).backgroundColor;
  document.body.replaceChildren(
    Object.assign(document.createElement("pre"), { id: "seen", textContent: JSON.stringify(seen) }),
  );
})();
