// What both pages share: numbers, texts, elements and the iteration slider.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const range = (count) => Array.from({ length: count }, (_, n) => n);
const sum = (values) => values.reduce((total, x) => total + x, 0);
const dot = (a, b) => sum(a.map((x, o) => x * b[o]));
const largest = (values) => values.reduce((top, x) => Math.max(top, Math.abs(x)), 0);
const clamp = (x, low, high) => Math.max(low, Math.min(high, x));
const rankedBy = (items, size) => items.toSorted((a, b) => size(b) - size(a));

const fixed = (x, digits = 2) => x.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const signed = (x, digits = 2) => fixed(x, digits).replace(/^(?!−)/, "+");
const brief = (x) => String(Number(x.toPrecision(2))).replace("-", "−");

// Translates a text. `format` then puts values, which may be elements, in its {places}, and returns the pieces.
const _ = (text) => data.translations[text] ?? text;
const format = (text, values) => text.split(/\{(\w+)\}/).map((piece, n) => (n % 2 ? values[piece] : piece));

// Strings among the children become text nodes, so a user's word is never read as markup.
function fill(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Gives the element `id` new children. The keyboard's focus goes from an old one to the new one with its id.
function put(id, ...children) {
  const focused = document.activeElement;
  byId(id).replaceChildren(...children.flat(Infinity));
  if (!focused.isConnected) byId(focused.id)?.focus({ preventScroll: true });
}

// Adds the slider and its Play button. `now` gives the iteration, from 0, and `reset` goes back to the first shown.
// Every input has autocomplete="off", or the browser's Back button would restore it without the numbers under it.
function iterationSlider(count, first, draw) {
  const slider = html("input", { id: "iteration", type: "range", min: 1, max: count, value: first, autocomplete: "off" });
  const step = html("output", { id: "step" }, `${first} / ${count}`);
  const play = html("button", { id: "play" }, _("Play"));
  let timer = null;
  function show(iteration, playing = false) {
    clearTimeout(timer);
    timer = playing && iteration < count ? setTimeout(show, 900, iteration + 1, true) : null;
    slider.value = iteration;
    step.textContent = `${iteration} / ${count}`;
    play.textContent = timer ? _("Pause") : _("Play");
    draw();
  }
  slider.oninput = () => show(slider.valueAsNumber);
  play.onclick = () => (timer ? show(slider.valueAsNumber) : show(slider.valueAsNumber < count ? slider.valueAsNumber : 1, true));
  slider.disabled = play.disabled = count === 1;
  byId("controls").prepend(html("label", {}, _("Iteration"), slider, step), play);
  return { now: () => slider.valueAsNumber - 1, reset: () => show(first) };
}
