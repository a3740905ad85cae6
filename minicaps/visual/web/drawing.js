// What both pages draw with: colours, an arrow and a line chart. The colours' values are in page.css.

const COLOURS = ["blue", "orange", "green", "pink", "yellow", "violet"].map((name) => `var(--${name})`);
const [BLUE, ORANGE] = COLOURS, GREY = "var(--grey)", INK = "var(--ink)";
const tint = (colour, strength) => `color-mix(in srgb, ${colour} ${100 * strength}%, transparent)`;

const tick = (x, y, words, anchor = "middle") => svg("text", { class: "tick", x, y, "text-anchor": anchor }, words);
const uprightTick = (x, y, words) => fill(tick(0, 0, words), { transform: `translate(${x},${y}) rotate(-90)` });
const line = (from, to, attributes) => svg("path", { d: `M${from} L${to}`, ...attributes });

// An arrow from (0, 0) to (x, y).
function arrow([x, y], colour, width = 4) {
  const length = Math.hypot(x, y), head = Math.min(7 + 2 * width, length), neck = length - head;
  return svg("path", {
    d: `M0,${-width / 2} H${neck} V${-head / 2} L${length},0 L${neck},${head / 2} V${width / 2} H0 Z`,
    transform: `rotate(${(Math.atan2(y, x) * 180) / Math.PI})`,
    fill: colour, "pointer-events": "none",
  });
}

// Each of `series` ({values, colour, name, dashed}) over the iterations, from 0 to `top`, with iteration `now` marked.
function drawLines(id, series, { top, now, axisName, nameWidth = 0 }) {
  const count = series[0].values.length, { width, height } = byId(id).viewBox.baseVal;
  const left = 60, right = width - nameWidth - 14, bottom = height - 38;
  const x = (r) => left + ((r + 0.3) / (count - 0.4)) * (right - left);
  const y = (value) => bottom - (value / top) * (bottom - 12);

  const axes = [
    svg("rect", { x: x(now) - 11, y: 4, width: 22, height: bottom - 4, fill: "var(--chosen)" }),
    [0, top / 2, top].map((value) => [
      line([left, y(value)], [right, y(value)], { class: "axis" }),
      tick(left - 5, y(value), brief(value), "end"),
    ]),
    range(count).filter((r) => r % Math.ceil(count / 10) === 0).map((r) => tick(x(r), bottom + 12, r + 1)),
    tick((left + right) / 2, height - 9, _("iteration")),
    uprightTick(8, bottom / 2 + 6, axisName),
  ];
  const lines = series.map(({ values, colour, dashed }) => [
    svg("polyline", {
      points: values.map((value, r) => [x(r), y(value)]).join(" "), fill: "none", stroke: colour,
      "stroke-width": dashed ? 1.5 : 2.5, "stroke-dasharray": dashed ? "4 4" : "none",
    }),
    dashed ? [] : values.map((value, r) => svg("circle", { cx: x(r), cy: y(value), r: r === now ? 5 : 2.5, fill: colour })),
  ]);
  let nameY = -Infinity; // each name goes below the one before, and leaves room for those that follow
  const named = rankedBy(series.filter(({ name }) => name), ({ values }) => values.at(-1));
  const names = named.map(({ values, colour, name }, n) => {
    nameY = clamp(y(values.at(-1)), nameY + 19, bottom + 19 * (n + 2 - named.length));
    return [
      line([x(count - 1) + 6, y(values.at(-1))], [right + 10, nameY], { stroke: colour, "stroke-dasharray": "1 2" }),
      svg("text", { class: "name", x: right + 13, y: nameY, style: `fill:${colour === GREY ? "var(--soft)" : colour}` }, name),
    ];
  });
  put(id, axes, lines, names);
}
