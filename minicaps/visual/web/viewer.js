// The routing viewer. `classes` runs from the most probable down; sent[r][t] and couplings[r][t] are for
// iteration r and token t. An unlikely class of a very large model has only its lengths.

const { tokens, classes } = data;
const [BLUE, RED] = COLOURS, GREY = "#8a949f";
const FLOW_WORDS = 20, FLOW_CLASSES = 6, VOTE_LABELS = 7;
let chosen = classes[0];

const signed = (x, digits = 3) => fixed(x, digits).replace(/^(?!−)/, "+");
const percent = (p) => `${fixed(100 * p, 1)}%`;
const colourOf = (amount) => (amount < 0 ? RED : BLUE);
const wordClass = (t) => (data.known[t] ? "word" : "word unknown");
const describe = (t, r) =>
  `${tokens[t]}${data.known[t] ? "" : " (unknown)"} → ${chosen.label}: sent ${signed(chosen.sent[r][t], 4)}, coupling ${fixed(chosen.couplings[r][t], 4)}`;

// By what they sent in the last iteration, so that words keep their places while the slider moves.
function strongestWords(count) {
  const sent = chosen.sent.at(-1);
  return range(tokens.length).sort((a, b) => Math.abs(sent[b]) - Math.abs(sent[a])).slice(0, count);
}

function shownClasses() {
  const likeliest = classes.filter((one) => one.sent).slice(0, FLOW_CLASSES);
  return likeliest.includes(chosen) ? likeliest : [...likeliest.slice(0, -1), chosen];
}

const ruler = document.createElement("canvas").getContext("2d");
function textWidth(text, size) {
  ruler.font = `bold ${size}px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

// The middle goes, as names often differ only at the end: comp.sys.ibm, comp.sys.mac.
function shortened(text, width, size) {
  const letters = [...text];
  let result = text;
  for (let kept = 30; kept > 0 && textWidth(result, size) > width; kept--) {
    if (2 * kept < letters.length) result = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  }
  return result;
}

function drawSentence(r) {
  const top = largest(chosen.sent.flat()) || 1;
  const words = chosen.sent[r].map((amount, t) => html("span",
    { title: describe(t, r), style: `background:${tint(colourOf(amount), (0.55 * Math.abs(amount)) / top)}` },
    html("bdi", { class: wordClass(t) }, tokens[t]), html("small", {}, signed(amount))));
  const cut = (side) => (data.cut === side ? [html("span", { class: "cut" }, "… cut off …")] : []);
  byId("sentence").replaceChildren(...cut("start"), ...words, ...cut("end"));
  const unknown = data.known.includes(false) ? [" ", html("span", { class: "unknown" }, "Dotted"), " words are unknown to the model."] : [];
  byId("key").replaceChildren("What each word sent to ", html("b", {}, html("bdi", {}, shortened(chosen.label, 300, 14))),
    ": blue lengthens its capsule, orange shortens it. The amounts add up to its length, ",
    html("b", {}, fixed(chosen.lengths[r], 3)), ".", ...unknown, data.cut ? ` The text's ${data.cut} was cut off.` : "");
}

function drawFlow(r) {
  const quantity = document.querySelector("[name=width]:checked").value;
  const words = strongestWords(FLOW_WORDS).sort((a, b) => a - b), targets = shownClasses();
  const height = 385, left = 112, right = 305;
  const wordY = (n) => ((n + 0.5) * height) / words.length, classY = (n) => ((n + 0.5) * height) / targets.length;
  const top = largest(targets.flatMap((one) => one[quantity].flatMap((row) => words.map((t) => row[t])))) || 1;
  const lines = (one) => words.map((t, n) => {
    const amount = one[quantity][r][t], y = classY(targets.indexOf(one)), middle = (left + right) / 2;
    return svg("path", {
      d: `M${left},${wordY(n)} C${middle},${wordY(n)} ${middle},${y} ${right},${y}`,
      stroke: one === chosen ? colourOf(amount) : GREY, opacity: one === chosen ? 0.7 : 0.3,
      "stroke-width": ((quantity === "sent" ? 14 : 9) * Math.abs(amount)) / top,
      "stroke-dasharray": amount < 0 ? "7 2" : "none",
    });
  });
  const target = (one, n) => Object.assign(svg("g", { class: "class", transform: `translate(${right},${classY(n)})` },
    svg("title", {}, one.label),
    svg("circle", { cx: 14, r: 17, fill: "white", stroke: GREY }),
    svg("circle", { cx: 14, r: 17 * Math.sqrt(Math.min(1, one.lengths[r])), fill: one === chosen ? BLUE : GREY }),
    svg("text", { x: 37, y: -8, "font-size": 15, "font-weight": one === chosen ? "bold" : "normal" }, shortened(one.label, 117, 15)),
    tick(37, 10, fixed(one.lengths[r], 3), "start")), { onclick: () => choose(one) });
  fill(byId("flow"), { viewBox: `0 0 460 ${height}` }).replaceChildren(
    ...targets.filter((one) => one !== chosen).flatMap(lines), ...lines(chosen), ...targets.map(target),
    ...words.map((t, n) => svg("text", { class: wordClass(t), x: left - 6, y: wordY(n), "text-anchor": "end", "font-size": 15 },
      svg("title", {}, describe(t, r)), shortened(tokens[t], left - 8, 15))));
  const some = (shown, all, name) => (shown < all ? ` Shown: ${shown} of ${all} ${name}.` : "");
  byId("flow-note").textContent = `The widest line is ${top.toPrecision(2)}.`
    + some(words.length, tokens.length, "words, those that sent most") + some(targets.length, classes.length, "classes");
}

// Names the strongest words and the strays. A label takes the nearest free place, and a line leads to it.
function voteLabels(points, [outputX, outputY], frame) {
  const box = (x, y, width, height) => ({ x, y, left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 });
  const apart = (a, b) => a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top;
  const inside = (a) => a.left > frame.left && a.right < frame.right && a.top > frame.top && a.bottom < frame.bottom;
  const taken = [...points.map(([x, y]) => box(x, y, 14, 14)), box((frame.x + outputX) / 2, outputY, outputX - frame.x, 8)];
  const distance = (t) => Math.hypot(points[t][0] - outputX, points[t][1] - outputY);
  const strays = range(tokens.length).sort((a, b) => distance(b) - distance(a)).slice(0, VOTE_LABELS);
  return [...new Set([...strongestWords(VOTE_LABELS), ...strays])].flatMap((t) => {
    const [x, y] = points[t], text = shortened(tokens[t], 120, 14), width = textWidth(text, 14);
    const place = [10, 24, 40].flatMap((gap) => [0, 6, 9, 3, 11, 1, 7, 5, 10, 2, 8, 4].map((hour) => {
      const [dx, dy] = [Math.cos((hour * Math.PI) / 6), Math.sin((hour * Math.PI) / 6)];
      return { ...box(x + dx * (gap + width / 2), y + dy * (gap + 8), width, 16), lead: `M${x},${y} l${dx * gap},${dy * gap}` };
    })).find((one) => inside(one) && taken.every((other) => apart(one, other)));
    if (!place) return [];
    taken.push(place);
    return [svg("path", { d: place.lead, stroke: GREY }),
      svg("text", { class: `halo ${wordClass(t)}`, x: place.x, y: place.y, "text-anchor": "middle" }, text)];
  });
}

// The frame of the votes' picture, with the origin (x, y) and the one scale at which everything fits.
function fittedFrame(vectors) {
  const frame = { left: 58, right: 399, top: 1, bottom: 348 };
  const [[left, right], [low, high]] = [0, 1].map((axis) =>
    [Math.min, Math.max].map((extreme) => vectors.reduce((found, vector) => extreme(found, vector[axis]), 0)));
  const span = Math.max(right - left, high - low) || 1, scale = 270 / span;
  const x = (frame.left + frame.right - scale * (left + right)) / 2, y = (frame.top + frame.bottom + scale * (low + high)) / 2;
  const step = Number((span / 3).toPrecision(1));
  return { ...frame, x, y, scale, marks: range(13).map((n) => Number(((n - 6) * step).toPrecision(2))) };
}

function drawVotes(r) {
  const frame = fittedFrame([...chosen.votes, ...chosen.outputs]), { left, right, top, bottom, x, y, scale, marks } = frame;
  const pixels = ([along, across]) => [x + along * scale, y - across * scale];
  const points = chosen.votes.map(pixels), [along, across] = chosen.outputs[r];
  const strongest = largest(chosen.couplings.flat()) || 1, size = tokens.length > 60 ? 5 : 9;
  const named = (mark) => String(mark).replace("-", "−");
  byId("votes-title").replaceChildren("Votes for ", html("bdi", {}, shortened(chosen.label, 200, 16)));
  byId("votes").replaceChildren(
    svg("rect", { class: "frame", x: left, y: top, width: right - left, height: bottom - top, rx: 8 }),
    svg("path", { class: "axis", d: `M${left},${y} H${right} M${x},${top} V${bottom}` }),
    ...marks.flatMap((mark) => {
      const [markX, markY] = pixels([mark, mark]);
      return [
        ...(markX > left && markX < right - 15 ? [tick(markX, bottom + 12, named(mark))] : []),
        ...(markY > top + 6 && markY < bottom ? [tick(left - 4, markY, named(mark), "end")] : []),
      ];
    }),
    tick((left + right) / 2, bottom + 31, "along the final class capsule"),
    fill(tick(0, 0, "across it, where the votes spread most"), { transform: `translate(7,${bottom / 2}) rotate(-90)` }),
    ...points.map(([cx, cy], t) => svg("circle", {
      class: "dot", cx, cy, r: Math.max(2, size * Math.sqrt(chosen.couplings[r][t] / strongest)),
      fill: colourOf(chosen.sent[r][t]), "fill-opacity": 0.5, stroke: "white", "stroke-width": 0.75,
    }, svg("title", {}, describe(t, r)))),
    svg("g", { transform: `translate(${x},${y})` }, arrow(along * scale, -across * scale, "#1c2530")),
    ...voteLabels(points, pixels(chosen.outputs.at(-1)), frame));
}

function drawClasses(r) {
  classes.forEach((one, j) => {
    const [, track, length] = buttons[j].children;
    buttons[j].setAttribute("aria-pressed", one === chosen);
    track.firstChild.style.width = `${100 * Math.min(1, one.lengths[r])}%`;
    length.textContent = fixed(one.lengths[r], 3);
  });
}

function drawEntropy(r) {
  const uniform = Math.log(classes.length);
  drawLines(byId("entropy"), [{ values: data.entropy, colour: BLUE, name: "" }], uniform, "nats", r);
  byId("entropy-note").replaceChildren("Now ", html("b", {}, fixed(data.entropy[r], 4)),
    `. Uniform couplings give ${fixed(uniform, 4)}; a child that picks one class gives 0.`);
}

function drawNumbers(r) {
  if (!byId("details").open) return;
  const targets = shownClasses();
  const row = (name, cell) => html("tr", {}, html("th", {}, name), ...targets.map(cell));
  byId("numbers").replaceChildren(html("table", {},
    html("thead", {}, row("word", (one) => html("th", {}, shortened(one.label, 200, 16)))),
    html("tbody", {}, ...tokens.map((token, t) => row(html("bdi", { class: wordClass(t) }, token),
      (one) => html("td", {}, `${signed(one.sent[r][t], 4)} (${fixed(one.couplings[r][t], 4)})`)))),
    html("tfoot", {}, row("sum = length", (one) => html("td", {}, fixed(one.lengths[r], 4))))));
}

function draw() {
  for (const part of [drawSentence, drawFlow, drawVotes, drawClasses, drawEntropy, drawNumbers]) part(iteration());
}

function choose(one) {
  chosen = one;
  draw();
}

const buttons = classes.map((one) => Object.assign(
  html("button", { title: one.sent ? one.label : `${one.label}: the page has no room for this class's words` },
    html("bdi", {}, one.label), html("span", { class: "track" }, html("span")), html("span", { class: "length" }),
    html("span", {}, percent(one.probability))),
  { disabled: !one.sent, onclick: () => choose(one) }));
byId("classes").append(
  html("div", { class: "note" }, html("bdi", {}, "class"), html("span"), html("span", {}, "length"), html("span", {}, "probability")),
  ...buttons);
byId("verdict").append(html("small", {}, `${data.model} predicts `), html("bdi", {}, shortened(chosen.label, 400, 24)), ` ${percent(chosen.probability)}`);
byId("sentence").classList.toggle("long", tokens.length > 40);
byId("warning").textContent = data.warning;
byId("notes").textContent = data.notes.join(" ");
byId("details").ontoggle = draw;
for (const radio of document.getElementsByName("width")) radio.onchange = draw;
const iteration = iterationSlider(data.entropy.length, data.entropy.length, draw);
showChineseTerms(tokens.join(""));
draw();
