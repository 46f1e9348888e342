"use strict";
// Finds each class's name a place on the map: beside its own dots, and over no dot or other name.
// What fits depends on the screen and its fonts, so this cannot be done beforehand.
// Lengths are in the map's own units, and a box is a centre with half its width and height.
function placeNames({ plane, names, dots, centres, radius, isLit }) {
  const [SIDE, FONT_PIXELS, REACH, STEP] = [1000, 11, 120, 8];
  const gap = (box, x, y) =>
    Math.hypot(Math.max(Math.abs(x - box.x) - box.w, 0), Math.max(Math.abs(y - box.y) - box.h, 0));
  const meet = (a, b) => Math.abs(a.x - b.x) < a.w + b.w + STEP && Math.abs(a.y - b.y) < a.h + b.h;
  const isInside = ({ x, y, w, h }) => x >= w && y >= h && x + w <= SIDE && y + h <= SIDE;
  const taken = [];

  function* placesAround([x, y], w, h) {
    for (let away = STEP; away <= REACH; away += STEP) {
      for (const [across, down] of [[0, -1], [0, 1], [1, 0], [-1, 0], [0.6, -1], [-0.6, -1], [0.6, 1], [-0.6, 1]]) {
        yield { x: x + across * (w + away), y: y + down * (h + away), w, h };
      }
    }
  }

  // A name that is about as near to another class would be taken for that one's.
  function suits(box, group, nearby) {
    let [own, other] = [Infinity, Infinity];
    for (const [x, y, owner] of nearby) {
      const distance = gap(box, x, y) - radius;
      if (distance < 1) return false;
      if (owner === group) own = Math.min(own, distance);
      else if (isLit(owner)) other = Math.min(other, distance);
    }
    return own < Math.min(other - 2, 3 * box.h);
  }

  plane.style.fontSize = `${(FONT_PIXELS * SIDE) / plane.getBoundingClientRect().width}px`;
  names.forEach((name, group) => name.toggleAttribute("hidden", !isLit(group)));
  const sizes = names.map((name, group) => isLit(group) && name.getBBox());
  sizes.forEach((size, group) => {
    if (!size) return;
    const [[x, y], w, h] = [centres[group], size.width / 2, size.height / 2 + 2];
    const nearby = dots.filter((dot) => gap({ x, y, w: 2 * w, h: 5 * h }, ...dot) < 1.5 * REACH);
    const isFree = (box) => isInside(box) && !taken.some((other) => meet(box, other));
    const box = [...placesAround([x, y], w, h)].find((each) => isFree(each) && suits(each, group, nearby));
    names[group].toggleAttribute("hidden", !box);
    if (!box) return;
    taken.push(box);
    names[group].setAttribute("x", box.x);
    names[group].setAttribute("y", box.y);
  });
}
