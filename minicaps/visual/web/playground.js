// The playground. votes[i][j] is child i's vote for parent j, as [x, y].

function softmax(logits) {
  const top = Math.max(...logits), e = logits.map((b) => Math.exp(b - top));
  return e.map((x) => x / sum(e));
}

function squash(s, k) {
  const n = Math.hypot(...s);
  return s.map((x) => (x * n) / (k + n * n));
}

// The same four lines as kernels/reference/routing.py. Returns every iteration's couplings and outputs.
function route(votes, iterations, k) {
  let b = votes.map((child) => child.map(() => 0));
  return range(iterations).map(() => {
    const c = b.map(softmax);
    const s = votes[0].map((_, j) => [0, 1].map((o) => sum(votes.map((child, i) => c[i][j] * child[j][o]))));
    const v = s.map((total) => squash(total, k));
    b = b.map((row, i) => row.map((logit, j) => logit + votes[i][j][0] * v[j][0] + votes[i][j][1] * v[j][1]));
    return { c, v };
  });
}

// A plane runs from −HALF to HALF in its own pixels. Narrow planes get fewer, so their type stays large.
const HALF = data.votes[0].length > 2 ? 145 : 200;
const reach = Math.max(1.25, 1.2 * largest(data.votes.flat(2))); // the largest coordinate of a vote
const scale = (HALF - 20) / reach;
const iterations = Math.max(10, data.iterations);
const parentName = (j) => "ABCDEF"[j];
let votes = structuredClone(data.votes), constant = data.constant;

function moveVote(i, j, point) {
  votes[i][j] = point.map((x) => Math.max(-reach, Math.min(reach, x)));
  draw();
}

function makeVote(i, j) {
  const dot = svg("circle", { fill: COLOURS[j], "fill-opacity": 0.45, stroke: COLOURS[j] });
  const handle = svg("g", { class: "vote", id: `vote-${i}-${j}`, tabindex: 0, role: "application" },
    dot, svg("circle", { class: "grip", r: 19 }), svg("text", { class: "halo" }, i + 1));
  const pointOf = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(handle.ownerSVGElement.getScreenCTM().inverse());
    return [x / scale, -y / scale];
  };
  let offset = [0, 0]; // from the pointer to the vote, so that a dot does not jump when it is picked up
  handle.onpointerdown = (event) => {
    offset = pointOf(event).map((x, o) => votes[i][j][o] - x);
    handle.setPointerCapture(event.pointerId);
  };
  handle.onpointermove = (event) => {
    if (handle.hasPointerCapture(event.pointerId)) moveVote(i, j, pointOf(event).map((x, o) => x + offset[o]));
  };
  handle.onkeydown = (event) => {
    const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!direction) return;
    event.preventDefault();
    moveVote(i, j, votes[i][j].map((x, o) => x + direction[o] * reach * (event.shiftKey ? 0.2 : 0.04)));
  };
  return { handle, dot };
}

function makePlane(j) {
  const handles = votes.map((_, i) => makeVote(i, j)), arrows = svg("g", { "pointer-events": "none" }), readout = html("output", { id: `output-${j}` });
  const mark = Number((0.7 * reach).toPrecision(1));
  const picture = svg("svg", { viewBox: `${-HALF} ${-HALF} ${2 * HALF} ${2 * HALF}` },
    svg("rect", { class: "frame", x: 1 - HALF, y: 1 - HALF, width: 2 * HALF - 2, height: 2 * HALF - 2, rx: 8 }),
    svg("path", { class: "axis", d: `M${-HALF},0 H${HALF} M0,${-HALF} V${HALF}` }),
    svg("circle", { class: "ring", r: scale }),
    ...[-mark, mark].flatMap((x) => [tick(x * scale, 12, fixed(x, 1)), tick(-5, -x * scale, fixed(x, 1), "end")]),
    tick(HALF - 10, -11, "x"), tick(11, 12 - HALF, "y"),
    ...handles.map(({ handle }) => handle), arrows);
  byId("planes").append(html("section", {},
    html("h2", { style: `color:${COLOURS[j]}` }, `Parent ${parentName(j)}`), picture, html("p", {}, readout)));
  return { handles, arrows, readout };
}

function drawPlane({ handles, arrows, readout }, j, { c, v }) {
  handles.forEach(({ handle, dot }, i) => {
    const [x, y] = votes[i][j];
    fill(handle, {
      transform: `translate(${x * scale},${-y * scale})`,
      "aria-label": `Child ${i + 1}'s vote for parent ${parentName(j)}: ${fixed(x)}, ${fixed(y)}`,
    });
    fill(dot, { r: Math.max(2, 18 * Math.sqrt(c[i][j])) });
  });
  arrows.replaceChildren(
    ...votes.map((child, i) => svg("path", {
      d: `M0,0 L${child[j][0] * scale},${-child[j][1] * scale}`, stroke: COLOURS[j], opacity: 0.08 + 0.4 * c[i][j],
    })),
    arrow(v[j][0] * scale, -v[j][1] * scale, "#1c2530"));
  readout.replaceChildren(`v = (${fixed(v[j][0], 3)}, ${fixed(v[j][1], 3)}), length `, html("b", {}, fixed(Math.hypot(...v[j]), 3)));
}

function drawCouplings({ c }) {
  const cell = (share, j) => html("td", {
    style: `background:linear-gradient(to right, ${tint(COLOURS[j], 0.5)} ${100 * share}%, #f4f6f8 0)`,
  }, fixed(share, 3));
  byId("couplings").replaceChildren(
    html("thead", {}, html("tr", {}, html("th", {}, "child"), ...c[0].map((_, j) => html("th", {}, `to ${parentName(j)}`)))),
    html("tbody", {}, ...c.map((row, i) => html("tr", {}, html("th", {}, i + 1), ...row.map(cell)))));
}

function draw() {
  const trace = route(votes, iterations, constant), now = iteration();
  planes.forEach((plane, j) => drawPlane(plane, j, trace[now]));
  drawCouplings(trace[now]);
  const lengths = planes.map((_, j) => ({
    values: trace.map(({ v }) => Math.hypot(...v[j])), colour: COLOURS[j], name: parentName(j),
  }));
  drawLines(byId("lengths"), lengths, 1, "length", now);
}

const planes = votes[0].map((_, j) => makePlane(j));
const iteration = iterationSlider(iterations, data.iterations, draw);
byId("constant").value = constant;
byId("constant").oninput = ({ target }) => {
  if (target.valueAsNumber > 0) constant = target.valueAsNumber;
  draw();
};
byId("constant").onchange = ({ target }) => (target.value = constant); // never show a constant that is not in use
byId("reset").onclick = () => {
  votes = structuredClone(data.votes);
  draw();
};
showChineseTerms();
draw();
