// The playground. votes[i][j] is child i's vote for parent j, as [x, y].

// ---- Routing

const length = (vector) => Math.hypot(...vector);

function softmax(logits) {
  const top = Math.max(...logits), e = logits.map((b) => Math.exp(b - top));
  return e.map((x) => x / sum(e));
}

function squash(s, k) {
  const n = length(s);
  return s.map((x) => (x * n) / (k + n * n));
}

// The same steps as kernels/reference/routing.py. Returns what each iteration computed.
function route(votes, iterations, k) {
  let next = votes.map((child) => child.map(() => 0));
  return range(iterations).map(() => {
    const b = next;
    const c = b.map(softmax);
    const s = votes[0].map((_, j) => [0, 1].map((o) => sum(votes.map((child, i) => c[i][j] * child[j][o]))));
    const v = s.map((total) => squash(total, k));
    const agreement = votes.map((child) => child.map((vote, j) => dot(vote, v[j])));
    next = b.map((row, i) => row.map((logit, j) => logit + agreement[i][j]));
    return { b, c, s, v, agreement, next, lengths: v.map(length) };
  });
}

// ---- What the page holds

const WIDTH = 400, HEIGHT = 300, GRIP = 24; // in a plane's own pixels. A dot can be picked up from GRIP away.
const MAX_COORDINATE = 1e6;
const children = range(data.votes.length), parents = range(data.votes[0].length);
const iterations = Math.max(10, data.iterations);
const startingTrace = route(data.votes, iterations, data.constant);
const parentName = (j) => "ABCDEF"[j];

let votes = structuredClone(data.votes), constant = data.constant;
let chosen = 0; // the child that was touched last
let held = null; // during a drag: which pointer holds the vote, and how far from the vote's centre
let scale; // pixels for a length of 1

const pixels = ([x, y]) => [x * scale, -y * scale];
const moved = (i, j) => votes[i][j].some((x, o) => x !== data.votes[i][j][o]);
const changed = () => constant !== data.constant || children.some((i) => parents.some((j) => moved(i, j)));

// The starting votes fill the planes. While a vote is at the edge or past it, the planes zoom out.
function fittingScale() {
  const fit = (votes, margin) => Math.min(...[WIDTH, HEIGHT].map((side, o) =>
    (side / 2 - margin) / Math.max(1, largest(votes.flat().map((vote) => vote[o])))));
  let scale = fit(data.votes, 32);
  while (scale > fit(votes, 16)) scale /= 2;
  return scale;
}

// ---- Moving a vote

function moveVote(i, j, point) {
  const limits = [WIDTH, HEIGHT].map((side) => Math.min((side / 2 - 4) / scale, MAX_COORDINATE));
  votes[i][j] = point.map((x, o) => clamp(x, -limits[o], limits[o]));
  chosen = i;
  draw();
}

function moveByKey(event, i, j) {
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  if (!direction) return;
  event.preventDefault();
  moveVote(i, j, votes[i][j].map((x, o) => x + (direction[o] * (event.shiftKey ? 25 : 5)) / scale));
}

function listenForDrags(plane, j) {
  function pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(plane.getScreenCTM().inverse());
    return [x / scale, -y / scale];
  }
  function nearestChild(event) {
    const point = pointOf(event), distance = (i) => scale * length(votes[i][j].map((x, o) => x - point[o]));
    return rankedBy(children.filter((i) => distance(i) < GRIP), (i) => -distance(i))[0];
  }
  plane.onpointerdown = (event) => {
    const i = nearestChild(event);
    if (i === undefined || held || event.button !== 0) return;
    held = { pointer: event.pointerId, offset: pointOf(event).map((x, o) => votes[i][j][o] - x) };
    chosen = i;
    plane.setPointerCapture(event.pointerId);
    draw();
  };
  plane.onpointermove = (event) => {
    if (held?.pointer === event.pointerId) moveVote(chosen, j, pointOf(event).map((x, o) => x + held.offset[o]));
    else plane.style.cursor = nearestChild(event) === undefined ? "" : "grab";
  };
  plane.onpointerup = plane.onpointercancel = (event) => {
    if (held?.pointer !== event.pointerId) return;
    held = null;
    draw();
  };
  // A finger on a dot drags it. Anywhere else on the plane, it scrolls the page.
  plane.addEventListener("touchstart", (event) => held && event.preventDefault(), { passive: false });
}

// ---- Drawing

const pair = ([x, y]) => `(${fixed(x)}, ${fixed(y)})`;
const startingValue = (x, digits) => (changed() ? html("span", { class: "start" }, ` [${fixed(x, digits)}]`) : "");

function drawPlane(j, { c, s, v }) {
  const colour = COLOURS[j], mark = Number(((0.4 * WIDTH) / scale).toPrecision(1));
  const background = [
    svg("rect", { class: "frame", x: 1 - WIDTH / 2, y: 1 - HEIGHT / 2, width: WIDTH - 2, height: HEIGHT - 2, rx: 8 }),
    svg("path", { class: "axis", d: `M${-WIDTH / 2},0 h${WIDTH} M0,${-HEIGHT / 2} v${HEIGHT}` }),
    svg("circle", { class: "ring", r: scale }),
    [-mark / 2, mark / 2].map((x) => [line([x * scale, -3], [x * scale, 3], { stroke: GREY }), tick(x * scale, 12, brief(x), x < 0 ? "end" : "start")]),
  ];
  const startingPlaces = children.filter((i) => moved(i, j)).map((i) => {
    const [cx, cy] = pixels(data.votes[i][j]);
    return svg("g", { class: "start", stroke: colour }, svg("circle", { cx, cy, r: 8 }), line([cx, cy], pixels(votes[i][j])));
  });
  const spokes = children.map((i) => line([0, 0], pixels(votes[i][j]), { stroke: colour, opacity: 0.1 + 0.4 * c[i][j] }));
  const dots = children.map((i) => svg("g",
    {
      id: `vote-${i}-${j}`, class: i === chosen ? "vote chosen" : "vote", transform: `translate(${pixels(votes[i][j])})`,
      tabindex: 0, role: "application", onkeydown: (event) => moveByKey(event, i, j),
      "aria-label": format(_("Child {i}'s vote for parent {j}: {vote}"), { i: i + 1, j: parentName(j), vote: pair(votes[i][j]) }).join(""),
    },
    svg("circle", { r: Math.max(2, 19 * Math.sqrt(c[i][j])), fill: tint(colour, 0.45), stroke: colour }),
    svg("text", { class: "halo" }, i + 1)));
  put(`plane-${j}`, background, startingPlaces, spokes, arrow(pixels(s[j]), GREY, 1.5), arrow(pixels(v[j]), INK), dots);
}

function drawNumbers(j, { b, c, s, v, agreement, next, lengths }, start) {
  const heading = (name, symbol) => html("th", {}, name, html("br"), html("i", {}, symbol));
  const row = (i) => html("tr", { class: i === chosen ? "chosen" : "" },
    html("th", {}, i + 1),
    html("td", {}, pair(votes[i][j])),
    html("td", {}, fixed(b[i][j])),
    html("td", { style: `background:linear-gradient(to right, ${tint(COLOURS[j], 0.35)} ${100 * c[i][j]}%, transparent 0)` },
      html("b", {}, fixed(c[i][j])), startingValue(start.c[i][j], 2)),
    html("td", {}, signed(agreement[i][j])),
    html("td", {}, fixed(next[i][j])));
  put(`length-${j}`, _("length"), " ", html("b", {}, fixed(lengths[j], 3)), startingValue(start.lengths[j], 3));
  put(`vectors-${j}`, html("i", {}, "s"), ` = ${pair(s[j])}\u2003`, html("i", {}, "v"), ` = ${pair(v[j])}`);
  put(`table-${j}`,
    html("thead", {}, html("tr", {},
      heading(_("child"), "i"), heading(_("vote"), "û"), heading(_("logit"), "b"), heading(_("coupling"), "c"),
      heading(_("agreement"), "û · v"), heading(_("next"), "b"))),
    html("tbody", {}, children.map(row)));
}

function drawStatus({ c, lengths }) {
  const row = (name, cells) => html("tr", {}, html("th", { class: "note" }, name), cells.map((cell) => html("td", {}, cell)));
  put("status",
    row(_("parent"), parents.map((j) => html("b", { style: `color:${COLOURS[j]}` }, parentName(j)))),
    row(_("length"), lengths.map((x) => fixed(x))),
    row(format(_("child {i}'s coupling"), { i: chosen + 1 }), c[chosen].map((x) => fixed(x))));
}

function drawSummary(trace, now) {
  const longest = ({ lengths }) => parents.filter((j) => lengths[j] > largest(lengths) - 1e-12).map(parentName).join(" = ");
  const first = longest(trace[0]), last = longest(trace[now]);
  const verdict = now === 0 ? _("Routing has not acted yet.") : first === last ? _("Routing kept the answer.") : _("Routing changed the answer.");
  const answers = now === 0 ? _("A plain sum picks {first}.") : _("A plain sum picks {first}; iteration {number} picks {last}.");
  put("summary", html("b", {}, verdict), " ", format(answers, { first, last, number: now + 1 }));
}

function drawLengths(trace, now) {
  const series = (trace, j) => ({ values: trace.map(({ lengths }) => lengths[j]), colour: COLOURS[j] });
  drawLines("lengths", [
    ...(changed() ? parents.map((j) => ({ ...series(startingTrace, j), dashed: true })) : []),
    ...parents.map((j) => ({ ...series(trace, j), name: parentName(j) })),
  ], { top: 1, now, axisName: _("length"), nameWidth: 14 });
}

function draw() {
  const trace = route(votes, iterations, constant), now = iteration.now();
  if (!held) scale = fittingScale();
  for (const j of parents) {
    drawPlane(j, trace[now]);
    drawNumbers(j, trace[now], startingTrace[now]);
  }
  drawStatus(trace[now]);
  drawSummary(trace, now);
  drawLengths(trace, now);
}

// ---- Starting

put("parents", parents.map((j) => html("section", {},
  html("h2", { style: `color:${COLOURS[j]}` }, format(_("Parent {j}"), { j: parentName(j) }), html("span", { id: `length-${j}` })),
  svg("svg", { id: `plane-${j}`, class: "plane", viewBox: `${-WIDTH / 2} ${-HEIGHT / 2} ${WIDTH} ${HEIGHT}` }),
  html("p", { id: `vectors-${j}` }),
  html("table", { id: `table-${j}` }))));
for (const j of parents) listenForDrags(byId(`plane-${j}`), j);

const iteration = iterationSlider(iterations, data.iterations, draw);
byId("constant").value = constant;
byId("constant").oninput = ({ target }) => {
  if (target.valueAsNumber > 0) constant = target.valueAsNumber;
  draw();
};
byId("constant").onchange = ({ target }) => (target.value = constant); // never show a constant that is not in use
byId("reset").onclick = () => {
  votes = structuredClone(data.votes);
  byId("constant").value = constant = data.constant;
  iteration.reset();
};
draw();
