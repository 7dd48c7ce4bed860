// The whole curve arrives once, so a drag never waits for Python. Release asks for the exact plan.
// Users' labels only ever reach the page through textContent.

const EDGE = { left: 46, right: 12, top: 18, bottom: 38 };
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });
const amount = (x) => (Math.abs(x) >= 100 ? whole : small).format(x);
const threeDigits = (x) => (x === 0 || x >= 100 ? String(+x.toPrecision(3)) : x.toPrecision(3));
const range = ({ low, high }, spelt = amount) => `${spelt(low)} to ${spelt(high)}`;
// A sign such as € goes before the amount, and a code such as CHF after it.
const inCurrency = (sign) => (x) => {
  const size = amount(Math.abs(x)).replace(/\.\d$/, sign ? "$&0" : "$&");
  return (x < 0 ? "-" : "") + (/^\p{L}+$/u.test(sign) ? `${size} ${sign}` : sign + size);
};

function ticks(low, high) {
  const rough = (high - low) / 4 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.8);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function shape(svg, name, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  return svg.appendChild(node);
}

// Draws one curve, and returns the function that moves its marker.
function drawCurve(section, title, axis, budgets, { band, baseline, breakEven, best }) {
  section.hidden = !band;
  if (!band) return () => {};
  const svg = section.querySelector("svg");
  section.querySelector("h2").textContent = title;
  svg.replaceChildren();
  svg.setAttribute("aria-label", `${title} against budget`);
  const PLOT = { ...EDGE, width: svg.clientWidth, height: svg.clientHeight };

  const [lows, highs] = [band.low ?? band.estimate, band.high ?? band.estimate];
  const least = Math.min(...lows, ...baseline);
  const most = Math.max(...highs, ...baseline, ...(breakEven ?? []));
  const [right, floor] = [PLOT.width - PLOT.right, PLOT.height - PLOT.bottom];
  const [first, last] = [budgets[0], budgets.at(-1)];
  const x = (budget) => PLOT.left + ((budget - first) / (last - first || 1)) * (right - PLOT.left);
  const y = (value) => floor - ((value - least) / (most - least || 1)) * (floor - PLOT.top);
  const points = (values) => values.map((value, i) => `${x(budgets[i])},${y(value)}`);

  for (const value of ticks(least, most)) {
    shape(svg, "line", { class: "grid", x1: PLOT.left, x2: right, y1: y(value), y2: y(value) });
    shape(svg, "text", { x: PLOT.left - 6, y: y(value) + 4, "text-anchor": "end" }, compact.format(value));
  }
  for (const budget of ticks(first, last)) {
    shape(svg, "text", { x: x(budget), y: floor + 16, "text-anchor": "middle" }, compact.format(budget));
  }
  shape(svg, "text", { x: (PLOT.left + right) / 2, y: PLOT.height - 2, "text-anchor": "middle" }, axis);
  shape(svg, "polygon", { class: "band", points: [...points(highs), ...points(lows).reverse()].join(" ") });
  shape(svg, "polyline", { class: "baseline", points: points(baseline).join(" ") });
  if (breakEven) shape(svg, "polyline", { class: "even", points: points(breakEven).join(" ") });
  shape(svg, "polyline", { class: "plan", points: points(band.estimate).join(" ") });
  if (best) {
    shape(svg, "line", { class: "best", x1: x(best), x2: x(best), y1: PLOT.top, y2: floor });
    const side = x(best) > (PLOT.left + right) / 2 ? "end" : "start";
    shape(svg, "text", { x: x(best), y: PLOT.top - 6, "text-anchor": side }, `Best budget: ${amount(best)}`);
  }
  const cursor = shape(svg, "line", { class: "cursor", y1: PLOT.top, y2: floor });
  const marker = shape(svg, "circle", { class: "marker", r: 6 });
  return (index) => {
    cursor.setAttribute("transform", `translate(${x(budgets[index])} 0)`);
    marker.setAttribute("cx", x(budgets[index]));
    marker.setAttribute("cy", y(band.estimate[index]));
  };
}

// Draws a bar for each offer, and returns the function that sets their counts.
function drawMix(container, offers) {
  container.innerHTML = offers
    .map(() => `<div class="offer"><p><span></span><span class="count"></span></p><div class="bar"><div></div></div></div>`)
    .join("");
  const rows = offers.map(({ label, colour }, i) => {
    const [name, count, fill] = container.children[i].querySelectorAll("span, .bar div");
    name.textContent = label;
    fill.style.background = colour;
    return { count, fill };
  });
  return (counts) =>
    rows.forEach(({ count, fill }, i) => {
      const percent = (100 * counts[i]) / (counts.reduce((a, b) => a + b) || 1);
      count.textContent = `${whole.format(counts[i])} · ${percent.toFixed(0)}%`;
      fill.style.width = `${percent}%`;
    });
}

// The same lines as money, after the spend.
function asProfit({ band, baseline, breakEven, best }, margin) {
  const profit = (values) => values && values.map((value, i) => margin * (value - breakEven[i]));
  const { estimate, low, high } = band;
  return {
    band: { estimate: profit(estimate), low: profit(low), high: profit(high) },
    baseline: profit(baseline),
    breakEven: profit(breakEven),
    best,
  };
}

// The list's costs come for every tenth point.
function between(values, place) {
  const before = Math.floor(place);
  return values[before] + (place - before) * ((values[before + 1] ?? values[before]) - values[before]);
}

function pointAt(curve, index, { margin, list_costs }) {
  const interval = ({ estimate, low, high }) => ({ estimate: estimate[index], low: low && low[index], high: high && high[index] });
  const extra = interval(curve.extra_revenue);
  const profit = (revenue) => (revenue === null ? null : margin * (revenue - curve.break_even[index]));
  return {
    profit: margin && { estimate: profit(extra.estimate), low: profit(extra.low), high: profit(extra.high) },
    list_cost: list_costs && between(list_costs, index / 10),
    shadow_price: curve.shadow_price[index],
    counts: curve.counts[index],
    spend: interval(curve.spend),
    extra_revenue: extra,
  };
}

const isKnown = ({ low, high }) => low !== null && amount(low) === amount(high);

function describe(interval, basis, spelt) {
  if (interval.low === null) return basis;
  return isKnown(interval) ? "Known in advance" : `95% interval ${range(interval, spelt)}`;
}

function meaning(point, words) {
  if (words.price_means) return words.price_means;
  const predicted = point.shadow_price
    ? `By the model, ${words.one_more} ${words.helps} by ${threeDigits(point.shadow_price)}.`
    : "The model expects nothing more from a larger budget.";
  const slope = point.marginal_return;
  if (!slope) return predicted;
  return `${predicted}\nThe experiment measures ${amount(slope.estimate)} near here (${range(slope)}).`;
}

let lastCurve;

// Draws all that depends on the curve alone.
function drawScene(root, find, data) {
  const write = (id, text) => (find(id).textContent = text);
  const { words } = data;
  const curve = { ...JSON.parse(lastCurve), break_even: JSON.parse(data.break_even) };
  root.querySelectorAll("[data-word]").forEach((node) => (node.textContent = words[node.dataset.word]));
  find("profit-tile").hidden = find("even-key").hidden = !data.margin;
  find("band-key").hidden = !curve.extra_revenue.low;
  find("rough-key").hidden = !data.is_rough;
  write("cheapest", `${amount(curve.budget[0])}, ${words.least}`);
  write("dearest", `${amount(curve.budget.at(-1))}, ${words.most}`);
  const isProfit = Boolean(data.margin) && root.view !== "gain";
  find("views").hidden = !data.margin;
  for (const button of find("views").children) button.ariaPressed = (button.value === "profit") === isProfit;
  const gain = { band: curve.extra_revenue, baseline: curve.untargeted, breakEven: curve.break_even, best: data.best_budget };
  const [title, lines] = isProfit ? ["Profit", asProfit(gain, data.margin)] : [words.gain, gain];
  const markers = [
    drawCurve(find("revenue-curve"), title, words.budget, curve.budget, lines),
    drawCurve(find("eom-curve"), words.total, words.budget, curve.budget, { band: curve.eom, baseline: curve.untargeted_eom }),
  ];
  return { data, curve, markers, width: root.clientWidth, setMix: drawMix(find("offer-mix"), data.offers) };
}

export default function ({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector(".live");
  const find = (id) => root.querySelector(`[data-testid="${id}"], [data-part="${id}"]`);
  const write = (id, text) => (find(id).textContent = text);
  lastCurve = data.curve ?? lastCurve;
  if (["curve_id", "break_even", "counts_people", "margin", "best_budget"].some((part) => root.scene?.data[part] !== data[part])) {
    root.scene = drawScene(root, find, data);
  }
  const { people, exact, words } = data;
  const { curve } = root.scene;
  const money = inCurrency(data.currency);
  const spelt = data.counts_people ? amount : money;
  const [slider, typed] = [find("budget-slider"), find("budget-input")];
  const [first, last] = [curve.budget[0], curve.budget.at(-1)];

  // The time makes a return to an earlier budget count as a change.
  const send = (budget) => setStateValue("moved", { budget, curve_id: data.curve_id, at: Date.now() });

  function show(budget, solved) {
    const share = Math.min(1, Math.max(0, (budget - first) / (last - first || 1)));
    const index = Math.floor(share * (curve.budget.length - 1) + 1e-6);
    const point = solved ?? pointAt(curve, index, data);
    const extra = point.extra_revenue;
    const moves = `${extra.estimate < 0 ? words.harms : words.helps} by about ${amount(Math.abs(extra.estimate))}`;
    const counted = (count) => (count === 1 ? "1 person" : `${amount(count)} ${words.people}`);
    const spent = (data.counts_people ? counted : money)(Math.max(budget, first));
    const { profit } = point;
    const makes = profit && `makes a ${profit.estimate < 0 ? "loss" : "profit"} of about ${money(Math.abs(profit.estimate))}`;
    write("headline", `A budget of ${spent} ${words.among} ${counted(people)} ${makes || moves}.`);
    write("profit", profit ? money(profit.estimate) : "");
    write("profit-interval", profit ? describe(profit, words.basis, money) : "");
    write("extra-revenue", amount(extra.estimate));
    write("extra-revenue-interval", extra.high === 0 ? "Nobody gets an offer" : describe(extra, words.basis));
    const { spend, list_cost } = point;
    const isMeasured = list_cost !== null && spend.low !== null && !isKnown(spend);
    const measured = `The list's own total. The experiment measures ${range(spend, spelt)}.`;
    write("spend", spelt(isMeasured ? list_cost : spend.estimate));
    write("spend-interval", isMeasured ? measured : describe(spend, words.basis, spelt));
    write("shadow-price", threeDigits(point.shadow_price));
    write("shadow-price-meaning", meaning(point, words));
    root.scene.markers.forEach((move) => move(index));
    root.scene.setMix(point.counts);
  }

  // A dragged budget is rounded to a sum that a person would type; the ends stay exact.
  function dragged() {
    const value = +slider.value;
    if (value <= first || value >= last - 1e-9 * (last - first)) return value <= first ? first : last;
    const decimals = Math.max(0, 3 - Math.floor(Math.log10(last - first)));
    return Math.min(last, Math.max(first, +value.toFixed(decimals)));
  }

  function choose(budget) {
    root.chosen = budget;
    typed.value = +budget.toPrecision(10);
    show(budget);
  }

  Object.assign(slider, { min: first, max: last, disabled: first === last });
  slider.oninput = () => choose(dragged());
  slider.onchange = () => (dragged() === data.budget ? show(data.budget, exact) : send(dragged()));
  typed.onchange = () => {
    if (!Number.isFinite(typed.valueAsNumber)) {
      typed.value = +slider.value;
      return;
    }
    slider.value = typed.valueAsNumber;
    choose(typed.valueAsNumber);
    send(root.chosen);
  };

  // An answer to an earlier release must not move back a slider that has moved on since.
  if (root.edits !== data.edits) {
    root.edits = data.edits;
    slider.value = data.budget;
    choose(data.budget);
  }
  const showChosen = () => show(root.chosen, root.chosen === data.budget ? exact : undefined);
  showChosen();

  root.redraw = () => ((root.scene = drawScene(root, find, data)), showChosen());
  find("views").onclick = ({ target }) => ((root.view = target.value ?? root.view), root.redraw());
  root.watcher ??= new ResizeObserver(() => root.clientWidth === root.scene.width || root.redraw());
  root.watcher.observe(root);
}
