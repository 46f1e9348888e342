"use strict";
// Users' values reach the page through textContent alone, so none is ever read as markup.
const map = document.getElementById("map");
const { dots, columns, rows } = JSON.parse(map.querySelector("[type='application/json']").text);
const plane = map.querySelector("svg");
const ring = map.querySelector(".ring");
const circles = [...map.querySelectorAll(".dots circle")];
const names = [...map.querySelectorAll(".name")];
const buttons = [...map.querySelectorAll(".legend button")];
const REACH_IN_PIXELS = 24;
const NAME_GAP = names.length > 24 ? 14 : 1; // Many names, set close, would hide the dots.
let chosenGroup = null;
let shownDot = -1;

const isLit = (group) => chosenGroup === null || group === chosenGroup;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children); // A string becomes a text node.
  return made;
}

function showRow(dot) {
  if (dot === shownDot) return;
  shownDot = dot;
  const [id, label, ...cells] = rows[dot];
  const pairs = cells.flatMap((cell, n) => [element("dt", columns[n]), element("dd", cell)]);
  const heading = element("h3", element("bdi", label), " ", element("small", `row ${id}`));
  map.querySelector(".row").replaceChildren(heading, element("dl", ...pairs));
  ring.setAttribute("cx", dots[dot][0]);
  ring.setAttribute("cy", dots[dot][1]);
  ring.setAttribute("visibility", "visible");
}

function showNearest(event) {
  const toScreen = plane.getScreenCTM();
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen.inverse());
  let [nearest, least] = [-1, REACH_IN_PIXELS / toScreen.a];
  dots.forEach(([x, y, group], dot) => {
    const distance = Math.hypot(x - pointer.x, y - pointer.y);
    if (distance <= least && isLit(group)) [nearest, least] = [dot, distance];
  });
  if (nearest >= 0) showRow(nearest);
}

function showNext(event) {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!step) return;
  const lit = [...dots.keys()].filter((dot) => isLit(dots[dot][2]));
  showRow(lit.at((lit.indexOf(shownDot) + step) % lit.length));
}

// Which names fit depends on the screen, so they are thinned here rather than beforehand.
function placeNames() {
  names.forEach((name, group) => (name.hidden = !isLit(group)));
  const boxes = names.map((name) => name.getBoundingClientRect());
  const taken = [];
  boxes.forEach((a, group) => {
    const meets = (b) =>
      Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom) < NAME_GAP;
    if (taken.some(meets)) names[group].hidden = true;
    else taken.push(a);
  });
}

function choose(group) {
  chosenGroup = group === chosenGroup ? null : group;
  buttons.forEach((button, n) => button.setAttribute("aria-pressed", n === chosenGroup));
  circles.forEach((circle, dot) => circle.classList.toggle("dim", !isLit(dots[dot][2])));
  placeNames();
}

function findClass(event) {
  const wanted = event.target.value.toLowerCase();
  for (const button of buttons) {
    button.hidden = !button.querySelector("bdi").textContent.toLowerCase().includes(wanted);
  }
}

plane.addEventListener("pointermove", showNearest);
plane.addEventListener("pointerdown", showNearest);
plane.addEventListener("keydown", showNext);
buttons.forEach((button, group) => button.addEventListener("click", () => choose(group)));
map.querySelector("input")?.addEventListener("input", findClass);
new ResizeObserver(placeNames).observe(plane);
