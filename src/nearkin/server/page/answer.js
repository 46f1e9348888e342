// Drawing an answer: the verdict, and the neighbours beside the row that was asked.

const SIGNS = { same: "=", differs: "≠", "differs most": "≠" };

function verdictOf(answer, outline) {
  const chances = answer.chances.map(({ label, probability, percent, predicted }) => {
    const bar = element("span", { class: "bar" });
    bar.style.setProperty("--share", `${100 * probability}%`);
    const parts = [element("span", {}, label), bar, element("span", {}, percent)];
    return element("li", predicted ? { class: "predicted" } : {}, ...parts);
  });
  return [
    element("h2", {}, element("small", {}, outline.target), " ", element("span", { id: "prediction" }, answer.prediction)),
    element("p", { id: "reliability" }, answer.reliability),
    ...(chances.length ? [element("ul", { class: "chances", "aria-label": "Probabilities" }, ...chances)] : []),
    ...notices(answer.warnings),
  ];
}

/** `controlsOf` gives what can be done to a stored row. */
function evidenceOf(answer, outline, controlsOf) {
  if (!answer.neighbors.length) return [];
  const marks = (n) => answer.neighbors.map((each) => each.cells[n].mark);
  const everything = outline.fields.map((_, n) => n);
  const notable = everything.filter((n) => outline.fields[n].leading || marks(n).includes("differs most"));
  const scroller = element("div", { class: "scroller", role: "region", "aria-label": "Neighbours", tabindex: 0 });
  const draw = (places) => scroller.replaceChildren(comparison(answer, outline, places, controlsOf));
  draw(notable);
  const more = smallButton(`Show all ${everything.length} columns`, () => {
    draw(everything);
    scroller.focus({ preventScroll: true });
    more.remove();
  });
  return [
    element("h3", {}, "Neighbours"),
    element("p", { id: "vote", class: "hint" }, answer.vote),
    scroller,
    ...(notable.length < everything.length ? [more] : []),
    element("p", { class: "hint" }, legendOf(answer, everything.flatMap(marks))),
  ];
}

function legendOf(answer, marks) {
  const entries = [
    [marks.some(Boolean), "= the same as this row; ≠ different."],
    [marks.includes("differs most"), "Bold and shaded: where a neighbour differs most."],
    [answer.asked.some(({ parts }) => parts.length > 1), "Highlighted: words in common."],
    [answer.neighbors.some((each) => each.runner_up), "The runner-up is the nearest row of the class that came second."],
  ];
  return entries.flatMap(([applies, text]) => (applies ? [text] : [])).join(" ");
}

/** Short values compare best side by side. Texts need the width, so then each row gets a line. */
function comparison(answer, outline, places, controlsOf) {
  const isListed = outline.fields.some(({ kind }) => kind === "text");
  const [ofRow, ofColumn] = isListed ? ["row", "col"] : ["col", "row"];
  const cells = (row) => places.map((n) => cellOf(row[n], outline.fields[n]));
  const names = [outline.target, ...places.map((n) => outline.fields[n].name)];
  const asked = [element("th", { scope: ofRow }, "This row"), element("td", { class: "label" }, "?"), ...cells(answer.asked)];
  for (const cell of asked) cell.classList.add("asked");
  const lines = [
    [element("td"), ...names.map((name) => element("th", { scope: ofColumn }, name))],
    asked,
    ...answer.neighbors.map((each) => [
      element(
        "th", { scope: ofRow }, `id ${each.id}`,
        element("small", {}, `${each.share} of the vote`),
        ...(each.runner_up ? [element("small", { class: "runner-up" }, "runner-up")] : []),
      ),
      element("td", { class: "label" }, element("span", {}, each.label), element("div", {}, ...controlsOf(each))),
      ...cells(each.cells),
    ]),
  ];
  const grid = isListed ? lines : lines[0].map((_, n) => lines.map((line) => line[n]));
  const [head, ...body] = grid.map((line) => element("tr", {}, ...line));
  return element("table", isListed ? { class: "listed" } : {}, element("thead", {}, head), element("tbody", {}, ...body));
}

function cellOf({ parts, mark }, { kind }) {
  const cell = element("td", {}, ...parts.map((part, n) => (n % 2 ? element("mark", {}, part) : part)));
  cell.classList.toggle("text", kind === "text");
  if (!mark) return cell;
  cell.classList.add(mark.split(" ").at(-1));
  cell.prepend(element("span", { "aria-hidden": true }, `${SIGNS[mark]}\u00a0`));
  cell.append(element("span", { class: "unseen" }, ` (${mark})`));
  return cell;
}
