// The viewer's two pictures: lines from words to classes, and the words' votes around a class capsule.
// They show the class that is `chosen` in viewer.js.

const FLOW_WORDS = 20, FLOW_CLASSES = 6, VOTE_LABELS = 7;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `bold 14px ${getComputedStyle(document.body).fontFamily}`;
const textWidth = (text) => ruler.measureText(text).width;

// The middle goes, as names often differ only at the end: comp.sys.ibm, comp.sys.mac.
function shortened(text, width) {
  const letters = [...text];
  let result = text;
  for (let kept = 30; kept > 0 && textWidth(result) > width; kept--) {
    if (2 * kept < letters.length) result = `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  }
  return result;
}

// ---- From words to classes

function drawFlow(r) {
  const quantity = option("width"), likeliest = classes.filter((one) => one.sent).slice(0, FLOW_CLASSES);
  const targets = likeliest.includes(chosen) ? likeliest : [...likeliest.slice(0, -1), chosen];
  const words = strongestWords().slice(0, FLOW_WORDS).sort((a, b) => a - b);
  const height = 365, left = 95, right = 245, middle = (left + right) / 2;
  const wordY = (n) => ((n + 0.5) * height) / words.length, classY = (n) => ((n + 0.5) * height) / targets.length;
  const widest = (r) => largest(targets.flatMap((one) => words.map((t) => one[quantity][r][t])));
  const top = largest(range(chosen.lengths.length).map(widest)) || 1; // one scale for all iterations

  const lines = (one) => words.map((t, n) => {
    const amount = one[quantity][r][t], y = classY(targets.indexOf(one));
    return svg("path", {
      d: `M${left},${wordY(n)} C${middle},${wordY(n)} ${middle},${y} ${right},${y}`,
      stroke: one === chosen ? colourOf(amount) : GREY, opacity: one === chosen ? 0.7 : 0.3,
      "stroke-width": (12 * Math.abs(amount)) / top, "stroke-dasharray": amount < 0 ? "7 2" : "none",
    });
  });
  const target = (one, n) => svg("g", { class: "class", transform: `translate(${right},${classY(n)})`, onclick: () => chooseClass(one) },
    svg("title", {}, one.label),
    svg("circle", { class: "frame", cx: 14, r: 17 }),
    svg("circle", { cx: 14, r: 17 * Math.sqrt(Math.min(1, one.lengths[r])), fill: one === chosen ? BLUE : GREY }),
    svg("text", { x: 37, y: -8, "font-weight": one === chosen ? "bold" : "normal" }, shortened(one.label, 117)),
    tick(37, 10, fixed(one.lengths[r], 3), "start"));
  const word = (t, n) => svg("text", { class: wordStyle(t), x: left - 6, y: wordY(n), "text-anchor": "end" },
    svg("title", {}, describe(t, r)), shortened(tokens[t], left - 8));

  fill(byId("flow"), { viewBox: `0 0 400 ${height}` });
  put("flow", targets.filter((one) => one !== chosen).map(lines), lines(chosen), targets.map(target), words.map(word));
  put("flow-note", format(_("The widest line is {widest}. Words shown: {words}. Classes shown: {classes}."), {
    widest: html("b", {}, fixed(widest(r), DIGITS)), words: `${words.length} / ${tokens.length}`, classes: `${targets.length} / ${classes.length}`,
  }));
}

// ---- The votes

// The picture's frame, with the origin (x, y) and the one scale at which all `vectors` fit.
function fittedFrame(vectors) {
  const frame = { left: 62, right: 399, top: 1, bottom: 348 };
  const [[left, right], [low, high]] = [0, 1].map((axis) =>
    [Math.min, Math.max].map((extreme) => vectors.reduce((found, vector) => extreme(found, vector[axis]), 0)));
  const span = Math.max(right - left, high - low) || 1, scale = 270 / span;
  const x = (frame.left + frame.right - scale * (left + right)) / 2;
  const y = (frame.top + frame.bottom + scale * (low + high)) / 2;
  return { ...frame, x, y, scale, step: Number((span / 3).toPrecision(1)) };
}

function voteAxes({ left, right, top, bottom, x, y, scale, step }) {
  const marks = range(13).map((n) => (n - 6) * step);
  const markX = (mark) => x + mark * scale, markY = (mark) => y - mark * scale;
  return [
    svg("rect", { class: "frame", x: left, y: top, width: right - left, height: bottom - top, rx: 8 }),
    svg("path", { class: "axis", d: `M${left},${y} H${right} M${x},${top} V${bottom}` }),
    marks.filter((mark) => markX(mark) > left && markX(mark) < right - 15).map((mark) => tick(markX(mark), bottom + 12, brief(mark))),
    marks.filter((mark) => markY(mark) > top + 6 && markY(mark) < bottom - 6).map((mark) => tick(left - 4, markY(mark), brief(mark), "end")),
    tick((left + right) / 2, bottom + 31, _("along the final class capsule")),
    uprightTick(8, bottom / 2, _("across it, where the votes spread most")),
  ];
}

// Names the strongest words and the strays. A label takes the nearest free place, and a line leads to it.
function voteLabels(points, [outputX, outputY], frame) {
  const box = (x, y, width, height) => ({ x, y, left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 });
  const apart = (a, b) => a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top;
  const inside = (a) => a.left > frame.left && a.right < frame.right && a.top > frame.top && a.bottom < frame.bottom;
  const taken = [...points.map(([x, y]) => box(x, y, 14, 14)), box((frame.x + outputX) / 2, outputY, outputX - frame.x, 8)];
  const strays = rankedBy(range(tokens.length), (t) => Math.hypot(points[t][0] - outputX, points[t][1] - outputY));

  return [...new Set([chosenWord, ...strongestWords().slice(0, VOTE_LABELS), ...strays.slice(0, VOTE_LABELS)])].map((t) => {
    const [x, y] = points[t], text = shortened(tokens[t], 120), width = textWidth(text) + 8;
    const places = [10, 24, 40].flatMap((gap) => [0, 6, 9, 3, 11, 1, 7, 5, 10, 2, 8, 4].map((hour) => {
      const [dx, dy] = [Math.cos((hour * Math.PI) / 6), Math.sin((hour * Math.PI) / 6)];
      return { ...box(x + dx * (gap + width / 2), y + dy * (gap + 10), width, 20), lead: [x + dx * gap, y + dy * gap] };
    }));
    const place = places.find((one) => inside(one) && taken.every((other) => apart(one, other)));
    if (!place) return [];
    taken.push(place);
    return [
      line([x, y], place.lead, { stroke: GREY }),
      svg("text", { class: `halo ${wordStyle(t)}`, x: place.x, y: place.y, "text-anchor": "middle" }, text),
    ];
  });
}

function drawVotes(r) {
  const frame = fittedFrame([...chosen.votes, ...chosen.outputs]), { x, y, scale } = frame;
  const pixels = ([along, across]) => [x + along * scale, y - across * scale];
  const points = chosen.votes.map(pixels), output = chosen.outputs[r];
  const strongest = largest(chosen.couplings.flat()) || 1, size = tokens.length > 60 ? 5 : 9;
  const dots = points.map(([cx, cy], t) => svg("circle",
    {
      class: "dot", cx, cy, r: Math.max(2, size * Math.sqrt(chosen.couplings[r][t] / strongest)),
      fill: colourOf(dot(chosen.votes[t], output)), "fill-opacity": 0.6, stroke: t === chosenWord ? INK : "none",
    },
    svg("title", {}, describe(t, r))));
  put("votes-title", format(_("Votes for {name}"), { name: className(chosen) }));
  put("votes", voteAxes(frame), dots,
    svg("g", { transform: `translate(${x},${y})` }, arrow([output[0] * scale, -output[1] * scale], INK)),
    voteLabels(points, pixels(chosen.outputs.at(-1)), frame));
}
