"""What is measured of a page as the browser has laid it out."""

_BOXES = """
  const box = (element) => element.getBoundingClientRect();
  const meet = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.5;
  const shown = (selector, within = document) =>
    [...within.querySelectorAll(selector)].filter((each) => box(each).width);
"""


def _measure(page, body):
    return page.evaluate(f"() => {{ {_BOXES} {body} }}")


def overlapping_labels(page):
    return _measure(
        page,
        """return shown("svg").flatMap((figure) => {
          const texts = shown("text", figure).map((text) => [text.textContent, box(text)]);
          return texts.flatMap(([one, a], n) =>
            texts.slice(0, n).filter(([, b]) => meet(a, b)).map(([other]) => [one, other]));
        });""",
    )


def cut_off_labels(page):
    return _measure(
        page,
        """return shown("svg text").filter((text) => {
          const [inner, outer] = [text, text.ownerSVGElement].map(box);
          return inner.left < outer.left - 2 || inner.right > outer.right + 2;
        }).map((text) => text.textContent);""",
    )


def smallest_text(page):
    return _measure(
        page,
        """return Math.min(...shown("svg text").map((text) => {
          const { a, b } = text.getScreenCTM();
          return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
        }));""",
    )


def names_on_map(page):
    """For each name that is shown: itself, how many dots it hides, and the nearest dot's class."""
    return _measure(
        page,
        """const { rows } = JSON.parse(document.querySelector("#map [type$='json']").text);
        const dots = [...document.querySelectorAll(".dots circle")].map((dot, n) => (
          { at: box(dot), label: rows[n][2], isLit: !dot.classList.contains("dim") }));
        return shown(".name").map((name) => {
          const a = box(name);
          const away = ({ at }) => {
            const [x, y] = [at.x + at.width / 2, at.y + at.height / 2];
            const across = Math.max(a.left - x, x - a.right, 0);
            return Math.hypot(across, Math.max(a.top - y, y - a.bottom, 0));
          };
          const lit = dots.filter((dot) => dot.isLit);
          const nearest = lit.reduce((p, q) => (away(q) < away(p) ? q : p));
          const hidden = dots.filter((dot) => away(dot) < dot.at.width / 2).length;
          return [name.previousSibling.textContent, hidden, nearest.label];
        });""",
    )


def assert_legible(page, width):
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert smallest_text(page) >= 9.5
    assert not cut_off_labels(page)
    assert not overlapping_labels(page)


def is_in_view(locator):
    box, height = locator.bounding_box(), locator.page.viewport_size["height"]
    return box["y"] >= 0 and box["y"] + box["height"] <= height
