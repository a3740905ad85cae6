// What both pages share: making elements, arrows, a line chart and the iteration slider.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]; // Okabe and Ito's

const range = (count) => Array.from({ length: count }, (_, n) => n);
const sum = (values) => values.reduce((total, x) => total + x, 0);
const largest = (values) => values.reduce((top, x) => Math.max(top, Math.abs(x)), 0);
const fixed = (x, digits = 2) => x.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const tint = (colour, strength) => `color-mix(in srgb, ${colour} ${100 * strength}%, white)`;

// Strings among the children become text nodes, so a user's word is never read as markup.
function fill(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const tick = (x, y, words, anchor = "middle") => svg("text", { class: "tick", x, y, "text-anchor": anchor }, words);

// The paper's Chinese terms are shown to readers who are sure to have a font for them.
function showChineseTerms(usersText = "") {
  const wanted = navigator.languages.some((code) => code.startsWith("zh")) || /\p{Script=Han}/u.test(usersText);
  document.body.classList.toggle("chinese", wanted);
}

// An arrow from (0, 0) to (x, y).
function arrow(x, y, colour) {
  const length = Math.hypot(x, y), head = Math.min(15, length), neck = length - head;
  return svg("path", {
    d: `M0,-2 H${neck} V${-head / 2} L${length},0 L${neck},${head / 2} V2 H0 Z`,
    transform: `rotate(${(Math.atan2(y, x) * 180) / Math.PI})`,
    fill: colour, stroke: "white", "stroke-width": 0.75, "pointer-events": "none",
  });
}

// One line for each of `series` ({values, colour, name}) over the iterations, with iteration `now` marked.
function drawLines(chart, series, top, axisName, now) {
  const count = series[0].values.length, { width, height } = chart.viewBox.baseVal;
  const left = 56, right = width - 28, bottom = height - 40;
  const x = (r) => left + ((r + 0.5) / count) * (right - left);
  const y = (value) => bottom - (value / top) * (bottom - 12);
  chart.replaceChildren(
    svg("rect", { x: x(now) - 11, y: 4, width: 22, height: bottom - 4, fill: "#eef1f4" }),
    ...[0, top / 2, top].flatMap((value) => [
      svg("path", { class: "axis", d: `M${left},${y(value)} H${right}` }),
      tick(left - 6, y(value), fixed(value), "end"),
    ]),
    ...range(count).filter((r) => r % Math.ceil(count / (count < 100 ? 10 : 5)) === 0).map((r) => tick(x(r), bottom + 13, r + 1)),
    tick((left + right) / 2, height - 9, "iteration"),
    fill(tick(0, 0, axisName), { transform: `translate(9,${bottom / 2 + 6}) rotate(-90)` }),
  );
  let labelY = -Infinity;
  for (const { values, colour, name } of series.toSorted((a, b) => b.values.at(-1) - a.values.at(-1))) {
    labelY = Math.max(y(values.at(-1)), labelY + 13);
    const points = values.map((value, r) => `${x(r)},${y(value)}`).join(" ");
    chart.append(
      svg("polyline", { points, fill: "none", stroke: colour, "stroke-width": 2.5 }),
      ...values.map((value, r) => svg("circle", { cx: x(r), cy: y(value), r: r === now ? 5.5 : 2.5, fill: colour })),
      svg("text", { x: right + 4, y: labelY, style: `fill:${colour};font-weight:bold` }, name),
    );
  }
}

// Adds the slider and its Play button to the header. Returns a function that gives the iteration, from 0.
function iterationSlider(count, first, draw) {
  const slider = html("input", { id: "iteration", type: "range", min: 1, max: count, value: first });
  const step = html("output", { id: "step" }, `${first} of ${count}`);
  const play = html("button", { id: "play" }, "Play");
  let timer;
  function show(iteration, playing) {
    clearTimeout(timer);
    slider.value = iteration;
    step.textContent = `${iteration} of ${count}`;
    draw();
    if (playing && iteration < count) timer = setTimeout(show, 900, iteration + 1, true);
  }
  slider.oninput = () => show(slider.valueAsNumber, false);
  play.onclick = () => show(1, true);
  slider.disabled = play.disabled = count === 1;
  document.querySelector("h1").after(html("label", {}, "Iteration", slider, step), play);
  return () => slider.valueAsNumber - 1;
}

