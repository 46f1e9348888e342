"use strict";
// The slider looks up counts that validation made, so nothing here is estimated.
{
  const section = document.getElementById("decisions");
  const { thresholds, classes, costs, arePooled } = JSON.parse(section.querySelector("[type='application/json']").text);
  const [choice, slider, miss, alarm] = section.querySelectorAll("select, input");
  const [roc, precisionRecall] = [...section.querySelectorAll("figure svg")].slice(0, 2).map(overlay);
  const places = [...thresholds.keys()];
  const onSlider = places.filter((place) => place && +thresholds[place].toFixed(2) === thresholds[place]);
  const leastBy = (items, size) => items.reduce((a, b) => (size(b) < size(a) ? b : a));
  const nearest = (value) => leastBy(places.slice(1), (place) => Math.abs(thresholds[place] - value));
  const percent = (rate) => (Number.isNaN(rate) ? "–" : `${(100 * rate).toFixed(1)}%`);
  let shown;

  // Puts a dot on a class's curve, and draws that where the figure pools it. Axes run from 0 to 1.
  function overlay(figure) {
    const [left, top, width, height] = figure.dataset.axes.split(" ").map(Number);
    const placed = ([x, y]) => [left + x * width, top + (1 - y) * height];
    const [line, dot] = ["polyline", "circle"].map((tag) => document.createElementNS(figure.namespaceURI, tag));
    for (const each of [line, dot]) each.classList.add("chosen");
    figure.append(line, dot);
    return (points, place) => {
      const exists = (point) => point.every(Number.isFinite);
      if (arePooled) line.setAttribute("points", points.filter(exists).map(placed).join(" "));
      const [cx, cy, r] = exists(points[place]) ? [...placed(points[place]), 3.5] : [0, 0, 0];
      for (const [name, value] of Object.entries({ cx, cy, r })) dot.setAttribute(name, value);
    };
  }

  function outcomeAt(place) {
    const { truePositives, falsePositives } = classes[choice.selectedIndex];
    const [found, alarms] = [truePositives[place], falsePositives[place]];
    const [missed, passed] = [truePositives[0] - found, falsePositives[0] - alarms];
    const [ofMiss, ofAlarm] = [miss, alarm].map((input) => (input.valueAsNumber >= 0 ? input.valueAsNumber : NaN));
    const total = found * costs[0] + missed * ofMiss + alarms * ofAlarm + passed * costs[3];
    return {
      found, missed, alarms, passed,
      recall: found / truePositives[0],
      falseRate: alarms / falsePositives[0],
      precision: found / (found + alarms),
      cost: total / (truePositives[0] + falsePositives[0]),
    };
  }

  function show(place) {
    const all = places.map(outcomeAt);
    const { found, missed, alarms, passed, recall, precision, cost } = all[(shown = place)];
    const digits = cost < 10 ? 4 : cost < 1000 ? 2 : 0;
    const figures = [
      ...[found, missed, alarms, passed].map((count) => count.toLocaleString("en")),
      percent(recall),
      percent(precision),
      Number.isNaN(cost) ? "–" : cost.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
    ];
    section.querySelectorAll("[data-figure]").forEach((cell, n) => (cell.textContent = figures[n]));
    slider.value = section.querySelector("output").textContent = thresholds[place];
    const { argument, ...own } = classes[choice.selectedIndex];
    section.querySelector(".as-trained").textContent = `a recall of ${percent(own.recall)} and a precision of ${percent(own.precision)}`;
    section.querySelector("code").textContent = `--positive ${argument} --threshold ${thresholds[place]}`;
    section.querySelector("button").disabled = Number.isNaN(cost);
    roc(all.map((each) => [each.falseRate, each.recall]), place);
    precisionRecall(all.map((each) => [each.recall, each.precision]), place);
  }

  const showStart = () => show(nearest(classes[choice.selectedIndex].start));
  choice.addEventListener("change", showStart);
  slider.addEventListener("input", () => show(nearest(slider.valueAsNumber)));
  for (const input of [miss, alarm]) input.addEventListener("input", () => show(shown));
  section.querySelector("button").addEventListener("click", () => show(leastBy(onSlider, (place) => outcomeAt(place).cost)));
  showStart();
}
