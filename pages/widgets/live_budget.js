// The whole curve arrives once, so a drag never waits for Python. Release asks for the exact plan.
// Users' labels only ever reach the page through textContent.

const PLOT = { width: 300, height: 215, left: 40, right: 8, top: 8, bottom: 34 };
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });
const amount = (x) => (Math.abs(x) >= 100 ? whole : small).format(x);
const threeDigits = (x) => (x === 0 || x >= 100 ? String(+x.toPrecision(3)) : x.toPrecision(3));
const range = ({ low, high }) => `${amount(low)} to ${amount(high)}`;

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
function drawCurve(section, title, budgets, band, baseline, breakEven) {
  section.hidden = !band;
  if (!band) return () => {};
  const svg = section.querySelector("svg");
  section.querySelector("h3").textContent = title;
  svg.replaceChildren();
  svg.setAttribute("aria-label", `${title} against budget`);
  svg.setAttribute("viewBox", `0 0 ${PLOT.width} ${PLOT.height}`);

  const edge = (side) => band.estimate.map((value, i) => value + side * (band.margin?.[i] ?? 0));
  const [lows, highs] = [edge(-1), edge(1)];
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
  shape(svg, "text", { x: (PLOT.left + right) / 2, y: PLOT.height - 2, "text-anchor": "middle" }, "Budget");
  shape(svg, "polygon", { class: "band", points: [...points(highs), ...points(lows).reverse()].join(" ") });
  shape(svg, "polyline", { class: "baseline", points: points(baseline).join(" ") });
  if (breakEven) shape(svg, "polyline", { class: "even", points: points(breakEven).join(" ") });
  shape(svg, "polyline", { class: "plan", points: points(band.estimate).join(" ") });
  const cursor = shape(svg, "line", { class: "cursor", y1: PLOT.top, y2: floor });
  const marker = shape(svg, "circle", { class: "marker", r: 6 });
  return (index) => {
    cursor.setAttribute("transform", `translate(${x(budgets[index])} 0)`);
    marker.setAttribute("cx", x(budgets[index]));
    marker.setAttribute("cy", y(band.estimate[index]));
  };
}

// Draws a bar for each offer, and returns the function that sets their counts.
function drawMix(container, offers, people) {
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
      const percent = (100 * counts[i]) / people;
      count.textContent = `${whole.format(counts[i])} · ${percent.toFixed(0)}%`;
      fill.style.width = `${percent}%`;
    });
}

function pointAt(curve, index, margin) {
  const interval = ({ estimate, margin, floor }) => ({
    estimate: estimate[index],
    low: margin && Math.max(floor ?? -Infinity, estimate[index] - margin[index]),
    high: margin && estimate[index] + margin[index],
  });
  const extra = interval(curve.extra_revenue);
  const profit = (revenue) => (revenue === null ? null : margin * (revenue - curve.break_even[index]));
  return {
    profit: margin && { estimate: profit(extra.estimate), low: profit(extra.low), high: profit(extra.high) },
    shadow_price: curve.shadow_price[index],
    counts: curve.counts[index],
    spend: interval(curve.spend),
    extra_revenue: extra,
  };
}

function describe(interval, basis) {
  if (interval.low === null) return basis;
  return amount(interval.low) === amount(interval.high) ? "Known in advance" : `95% interval ${range(interval)}`;
}

function meaning(point, revenue) {
  const predicted = point.shadow_price
    ? `The model expects 1 more of budget to earn ${threeDigits(point.shadow_price)} more ${revenue}.`
    : "The model expects more budget to earn nothing more.";
  const slope = point.marginal_return;
  if (!slope) return predicted;
  return `${predicted}\nThe experiment measures ${amount(slope.estimate)} near here (${range(slope)}).`;
}

let lastCurve;

// Draws all that depends on the curve alone.
function drawScene(root, find, data) {
  const write = (id, text) => (find(id).textContent = text);
  const { revenue, words } = data;
  const curve = { ...JSON.parse(lastCurve), break_even: JSON.parse(data.break_even) };
  root.querySelectorAll("[data-word]").forEach((node) => (node.textContent = words[node.dataset.word]));
  find("profit-tile").hidden = find("even-key").hidden = !data.margin;
  find("band-key").hidden = !curve.extra_revenue.margin;
  find("rough-key").hidden = !data.is_rough;
  write("cheapest", `${amount(curve.budget[0])}, ${words.least}`);
  write("dearest", `${amount(curve.budget.at(-1))}, ${words.most}`);
  write("extra-title", `Extra ${revenue}`);
  const markers = [
    drawCurve(find("revenue-curve"), `Extra ${revenue}`, curve.budget, curve.extra_revenue, curve.untargeted, curve.break_even),
    drawCurve(find("eom-curve"), `Total ${revenue} (EOM)`, curve.budget, curve.eom, curve.untargeted_eom),
  ];
  return { data, curve, markers, setMix: drawMix(find("offer-mix"), data.offers, data.people) };
}

export default function ({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector(".live");
  const find = (id) => root.querySelector(`[data-testid="${id}"], [data-part="${id}"]`);
  const write = (id, text) => (find(id).textContent = text);
  lastCurve = data.curve ?? lastCurve;
  if (["curve_id", "break_even"].some((part) => root.scene?.data[part] !== data[part])) {
    root.scene = drawScene(root, find, data);
  }
  const { revenue, people, exact, words } = data;
  const { curve, markers, setMix } = root.scene;
  const [slider, typed] = [find("budget-slider"), find("budget-input")];
  const [first, last] = [curve.budget[0], curve.budget.at(-1)];

  // The time makes a return to an earlier budget count as a change.
  const send = (budget) => setStateValue("moved", { budget, curve_id: data.curve_id, at: Date.now() });

  function show(budget, solved) {
    const share = Math.min(1, Math.max(0, (budget - first) / (last - first || 1)));
    const index = Math.floor(share * (curve.budget.length - 1) + 1e-6);
    const point = solved ?? pointAt(curve, index, data.margin);
    const extra = point.extra_revenue;
    const earns = `${amount(Math.abs(extra.estimate))} ${extra.estimate < 0 ? "less" : "extra"} ${revenue}`;
    const spent = amount(Math.max(budget, first));
    const { profit } = point;
    const makes = profit && `makes a ${profit.estimate < 0 ? "loss" : "profit"} of about ${amount(Math.abs(profit.estimate))}`;
    write("headline", `A budget of ${spent} for ${whole.format(people)} ${words.people} ${makes || `earns about ${earns}`}.`);
    write("profit", profit ? amount(profit.estimate) : "");
    write("profit-interval", profit ? describe(profit, words.basis) : "");
    write("extra-revenue", amount(extra.estimate));
    write("extra-revenue-interval", extra.high === 0 ? "Nobody gets an offer" : describe(extra, words.basis));
    write("spend", amount(point.spend.estimate));
    write("spend-interval", describe(point.spend, words.basis));
    write("shadow-price", threeDigits(point.shadow_price));
    write("shadow-price-meaning", meaning(point, revenue));
    markers.forEach((move) => move(index));
    setMix(point.counts);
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
  show(root.chosen, root.chosen === data.budget ? exact : undefined);
}
