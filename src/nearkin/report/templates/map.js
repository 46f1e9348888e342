"use strict";
// Users' values reach the page as text nodes alone, so none is ever read as markup.
{
  const map = document.getElementById("map");
  const { dots, centres, columns, rows } = JSON.parse(map.querySelector("[type='application/json']").text);
  const [plane, ring, panel] = [".plane", ".ring", ".row"].map((each) => map.querySelector(each));
  const circles = [...map.querySelectorAll(".dots circle")];
  const names = [...map.querySelectorAll(".name")];
  const buttons = [...map.querySelectorAll(".legend button")];
  const REACH_IN_PIXELS = 24;
  const LEAST_LIKENESS = 0.5;
  let chosenGroup = null;
  let shownDot = -1;

  const isLit = (group) => chosenGroup === null || group === chosenGroup;
  const showNames = () => placeNames({ plane, names, dots, centres, isLit, radius: circles[0].r.baseVal.value });

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  function showRow(dot) {
    if (dot === shownDot || dot < 0) return;
    shownDot = dot;
    const [place, id, label, ...cells] = rows[dot];
    const pairs = cells.flatMap((cell, n) => [element("dt", columns[n]), element("dd", cell)]);
    const name = element("small", place ? `${place} · id ${id}` : `id ${id}`);
    panel.replaceChildren(element("h3", element("bdi", label), name), element("dl", ...pairs));
    ring.setAttribute("cx", dots[dot][0]);
    ring.setAttribute("cy", dots[dot][1]);
    ring.setAttribute("visibility", "visible");
  }

  function nearestLit([fromX, fromY], reach = Infinity) {
    let [nearest, least] = [-1, reach];
    dots.forEach(([x, y, group], dot) => {
      const distance = Math.hypot(x - fromX, y - fromY);
      if (distance <= least && isLit(group)) [nearest, least] = [dot, distance];
    });
    return nearest;
  }

  function showNearest(event) {
    const toScreen = plane.getScreenCTM();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen.inverse());
    showRow(nearestLit([x, y], REACH_IN_PIXELS / toScreen.a));
  }

  function showNext(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    const lit = [...dots.keys()].filter((dot) => isLit(dots[dot][2]));
    showRow(lit.at((lit.indexOf(shownDot) + step) % lit.length));
  }

  function choose(group) {
    chosenGroup = group;
    buttons.forEach((button, n) => button.setAttribute("aria-pressed", n === chosenGroup));
    circles.forEach((circle, dot) => circle.classList.toggle("dim", !isLit(dots[dot][2])));
    if (group !== null) showRow(nearestLit(centres[group] ?? [500, 500]));
    showNames();
    map.querySelector(".tsne").scrollIntoView({ block: "nearest" });
  }

  // Case, accents, punctuation and the order of the words do not count.
  const wordsOf = (text) =>
    text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").match(/[\p{L}\p{N}]+/gu) ?? [];

  // 1 where the name has every word. A slip of the finger leaves most pairs of letters as they were.
  function likeness(wanted, name) {
    if (wanted.every((word) => name.join("").includes(word))) return 1;
    const pairs = (words) => words.flatMap((word) => [...` ${word}`].map((letter, n) => letter + (word[n] ?? " ")));
    const [typed, known] = [pairs(wanted), new Set(pairs(name))];
    return (0.99 * typed.filter((pair) => known.has(pair)).length) / typed.length;
  }

  // The best first: the likest, and of those the one with the least besides.
  function classesLike(text) {
    const all = buttons.map((button, group) => {
      const name = wordsOf(button.querySelector("bdi").textContent);
      return { group, length: name.join("").length, score: likeness(wordsOf(text), name) };
    });
    const best = Math.max(...all.map((each) => each.score));
    const close = all.filter(({ score }) => score >= (best === 1 ? 1 : Math.max(LEAST_LIKENESS, best - 0.1)));
    if (text.trim()) close.sort((a, b) => b.score - a.score || a.length - b.length);
    return close.map((each) => each.group);
  }

  function findClass({ target }) {
    const found = classesLike(target.value);
    buttons.forEach((button, group) => (button.hidden = !found.includes(group)));
    map.querySelector(".legend").prepend(...found.map((group) => buttons[group]));
    map.querySelector(".unfound").hidden = found.length > 0;
  }

  function chooseBest({ key, target }) {
    if (key === "Enter") choose(target.value.trim() ? (classesLike(target.value)[0] ?? null) : null);
  }

  plane.addEventListener("pointermove", showNearest);
  plane.addEventListener("pointerdown", showNearest);
  plane.addEventListener("keydown", showNext);
  buttons.forEach((button, n) => button.addEventListener("click", () => choose(n === chosenGroup ? null : n)));
  map.querySelector("input")?.addEventListener("input", findClass);
  map.querySelector("input")?.addEventListener("keydown", chooseBest);
  new ResizeObserver(showNames).observe(map);
}
