// The routing viewer. `classes` runs from the most probable down. Each has lengths[r], sent[r][t], couplings[r][t]
// and capsules[r][t][c], for iteration r, token t and capsule c. In a very large page, unlikely classes lack some.

const { tokens, classes } = data;
const DIGITS = tokens.length > 100 ? 4 : 3; // in a long text, each word sends little

let chosen = classes.find((one) => one.predicted && one.sent) ?? classes[0];
let chosenWord = strongestWords()[0];

function chooseClass(one) {
  chosen = one;
  draw();
}

function chooseWord(t) {
  chosenWord = t;
  draw();
}

// By the last iteration, so that words keep their places while the slider moves.
function strongestWords(order = "sent") {
  const [first, last] = [chosen.sent[0], chosen.sent.at(-1)];
  return rankedBy(range(tokens.length), (t) => Math.abs(order === "change" ? last[t] - first[t] : last[t]));
}

const option = (name) => document.querySelector(`[name=${name}]:checked`).value;
const percent = (p) => `${fixed(100 * p, 1)}%`;
const colourOf = (amount) => (amount < 0 ? ORANGE : BLUE);
const wordStyle = (t) => (data.known[t] ? "word" : "word unknown");
const wordName = (t) => html("bdi", { class: wordStyle(t) }, shortened(tokens[t], 300));
const className = (one) => html("bdi", { title: one.label }, shortened(one.label, 300));
const describe = (t, r) => format(_("{word} → {name}: sent {amount}, coupling {coupling}"), {
  word: tokens[t], name: chosen.label, amount: signed(chosen.sent[r][t], 4), coupling: fixed(chosen.couplings[r][t], 4),
}).join("");

// ---- The prediction and the text

function drawHeader() {
  const predicted = classes.filter((one) => one.predicted);
  const names = predicted.map((one, n) => [n ? ", " : "", className(one), ` ${percent(one.probability)}`]);
  put("verdict", html("span", { class: "note" }, format(_("{model} predicts"), data)), " ", names.length ? names : _("no class"));
  put("summary", data.summary.split("\n").map((words) => html("div", {}, words)), html("div", { class: "note" }, data.caution));
  put("notes", data.notes.map((note) => html("li", {}, note)));
}

function drawSentence(r) {
  const top = largest(chosen.sent.flat()) || 1;
  const words = chosen.sent[r].map((amount, t) => html("span",
    {
      class: t === chosenWord ? "chosen" : "", title: describe(t, r), onclick: () => chooseWord(t),
      style: `background:${tint(colourOf(amount), (0.5 * Math.abs(amount)) / top)}`,
    },
    wordName(t), html("small", {}, signed(amount, DIGITS))));
  const cut = (side) => (data.cut === side ? html("span", { class: "cut" }, _("… cut off …")) : "");
  put("sentence", cut("start"), words, cut("end"));
  put("key",
    format(_("What each word sent to {name}: blue lengthens that capsule, and orange shortens it."), { name: html("b", {}, className(chosen)) }),
    data.known.includes(false) ? [" ", _("Words with a dotted line are unknown to the model.")] : [],
    data.cut ? [" ", _("The model read only a part of this long text.")] : []);
}

// ---- Three tables: the classes, the words that make one class, and the capsules that make one word

// A row is {name, values, extra, chosen, choose}, with a value for each iteration. It shows the value at
// iteration r as a bar and a number, and the change since the first. `total` is a last row with no bar.
function drawBars(id, r, headings, rows, total) {
  const all = rows.flatMap(({ values }) => values);
  const below = largest(all.filter((x) => x < 0)), span = below + largest(all.filter((x) => x > 0)) || 1;
  const share = (x) => `${(100 * x) / span}%`;
  const bar = (first, now) => html("div", { class: "bar" },
    html("span", { style: `left:${share(below + Math.min(0, now))}; width:${share(Math.abs(now))}; background:${colourOf(now)}` }),
    html("span", { class: "mark", style: `left:${share(below + first)}` }));
  const numbers = ({ values, extra }) => [
    html("td", { class: "value" }, fixed(values[r], DIGITS)),
    html("td", { class: "change" }, signed(values[r] - values[0], DIGITS)),
    extra === undefined ? [] : html("td", { class: "extra" }, extra),
  ];
  const tableRow = (row, n) => html("tr", { class: row.chosen ? "chosen" : "", onclick: row.choose },
    html("th", {}, row.choose ? html("button", { id: `${id}-${n}`, "aria-pressed": row.chosen }, row.name) : row.name),
    html("td", {}, bar(row.values[0], row.values[r])), numbers(row));
  put(id, html("table", {},
    html("thead", {}, html("tr", {}, headings.map((heading, n) => html("th", { colspan: n === 1 ? 2 : 1 }, heading)))),
    html("tbody", {}, rows.map(tableRow)),
    total ? html("tfoot", {}, html("tr", {}, html("th", { colspan: 2 }, total.name), numbers(total))) : []));
}

function drawClasses(r) {
  drawBars("classes", r, [_("class"), _("length"), _("change"), _("probability")], classes.map((one) => ({
    name: className(one), values: one.lengths, extra: `${one.predicted ? "✓ " : ""}${percent(one.probability)}`,
    chosen: one === chosen, choose: one.sent && (() => chooseClass(one)),
  })));
}

function drawWords(r) {
  const rows = strongestWords(option("order")).map((t) => ({
    name: wordName(t), values: chosen.sent.map((amounts) => amounts[t]), extra: fixed(chosen.couplings[r][t], 3),
    chosen: t === chosenWord, choose: () => chooseWord(t),
  }));
  put("words-title", format(_("2. What each word sent to {name}"), { name: className(chosen) }));
  drawBars("words", r, [_("word"), _("amount sent"), _("change"), _("coupling")], rows, { name: _("sum = length"), values: chosen.lengths, extra: "" });
}

function drawCapsules(r) {
  put("capsules-title", format(_("3. The capsules of {word}, one by one"), { word: wordName(chosenWord) }));
  if (!chosen.capsules) {
    put("capsules-note", _("This page has no room for this class's single capsules. A shorter text leaves more room."));
    return put("capsules");
  }
  const couplings = chosen.capsules.map((words) => words[chosenWord]); // [R, C]
  const rows = couplings[0].map((_, c) => ({ name: c + 1, values: couplings.map((row) => row[c]) }));
  put("capsules-note", format(_("A coupling is the share of a capsule that goes to {name}."), { name: className(chosen) }));
  drawBars("capsules", r, [_("capsule"), _("coupling"), _("change")], rows, { name: _("mean"), values: couplings.map((row) => sum(row) / row.length) });
}

// ---- Two charts over the iterations

function drawLengths(r) {
  const longest = (at) => rankedBy(classes, (one) => one.lengths.at(at));
  const shown = [...new Set([chosen, longest(0)[0], ...longest(-1)])].slice(0, 4);
  const reach = largest(shown.flatMap((one) => one.lengths)) || 1;
  const top = 2 ** Math.ceil(Math.log2(reach) - 0.01); // 1, unless the lengths are short or a squash passes 1
  const series = shown.toReversed().map((one) => ({ values: one.lengths, colour: one === chosen ? BLUE : GREY, name: shortened(one.label, 125) }));
  drawLines("lengths", series, { top, now: r, axisName: _("length"), nameWidth: 120 });
}

function drawEntropy(r) {
  const uniform = Math.log(classes.length);
  drawLines("entropy", [{ values: data.entropy, colour: BLUE }], { top: uniform, now: r, axisName: _("entropy") });
  put("entropy-note", format(_("How undecided the capsules are, on average: now {now}. Equal couplings give {uniform}, and a capsule that picks one class gives 0."),
    { now: html("b", {}, fixed(data.entropy[r], 4)), uniform: fixed(uniform, 4) }));
}

// ---- Starting

function draw() {
  const parts = [drawSentence, drawLengths, drawClasses, drawWords, drawCapsules, drawFlow, drawVotes, drawEntropy];
  for (const part of parts) part(iteration.now());
}

const iteration = iterationSlider(data.entropy.length, data.entropy.length, draw);
for (const radio of document.querySelectorAll("[type=radio]")) radio.onchange = draw;
byId("sentence").classList.toggle("long", tokens.length > 40);
drawHeader();
draw();
