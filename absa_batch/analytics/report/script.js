"use strict";
// Draws the report from its data. Text only ever enters the page as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const categories = new Map(data.categories.map((c) => [c.category, c]));
const FEW_REVIEWS = 10;
const FULL_HEAT = 0.25;
const PORTFOLIO_ITEMS = 8;
let language = data.language;

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

const say = (key, ...values) => (data.words[key]?.[language] ?? key).replace(/\{(\d)\}/g, (_, i) => values[i]);
const label = (category) => categories.get(category)[`label_${language}`];
const locale = () => (language === "id" ? "id-ID" : "en-GB");
const number = (value, digits = 0) =>
  value.toLocaleString(locale(), { minimumFractionDigits: digits, maximumFractionDigits: digits });
const points = (rate) => number(100 * rate, rate > 0 && rate < 0.0995 ? 1 : 0);
const percent = (rate) => `${points(rate)}%`;
const share = (rate, count, total) => `${percent(rate)} (${say("outOf", number(count), number(total))})`;
const link = (hotel) => el("a", { href: `#${encodeURIComponent(hotel.hotel_id)}` }, hotel.name);
const note = (text) => el("p", { className: "note" }, text);
const tag = (kind, text) => el("span", { className: `tag ${kind}` }, text);
const section = (title, ...children) => el("section", {}, el("h2", {}, say(title)), ...children);
const pair = (...children) => el("div", { className: "pair" }, ...children);

function day(iso, precision = "day") {
  const parts = { day: { day: "numeric", month: "short" }, month: { month: "short" }, year: {} }[precision];
  return new Date(iso).toLocaleDateString(locale(), { ...parts, year: "numeric", timeZone: "UTC" });
}

function table(className, headings, rows) {
  const head = el("tr", {}, headings.map((h) => (h instanceof Node ? h : el("th", {}, h))));
  return el("table", { className }, el("thead", {}, head), el("tbody", {}, rows));
}

function row(heading, ...cells) {
  return el("tr", {}, el("th", { scope: "row" }, heading), cells.map((cell) => el("td", {}, cell)));
}

function quote(q) {
  const about = [q.review_date && day(q.review_date, q.date_precision), q.rating && `★ ${number(q.rating, 1)}`];
  const pieces = q.pieces.map((piece, i) => (i % 2 ? el("mark", {}, piece) : piece));
  return el("blockquote", {}, pieces, el("small", {}, about.filter(Boolean).join(" · ")));
}

function heading(title, figures) {
  document.title = `${title} · ${say("title")}`;
  const shown = figures.filter(([value]) => value != null);
  return [
    el("h1", {}, title),
    data.since && note(`${day(data.since)} – ${day(data.until)}`),
    el("div", { className: "figures" },
      shown.map(([value, key, digits]) => el("span", {}, el("b", {}, number(value, digits)), ` ${say(key)}`))),
  ];
}

// The items of one hotel, or of several, each then carrying a link to its hotel.
const itemsOf = (hotels, key) =>
  hotels.flatMap((hotel) => hotel[key].map((item) => ({ ...item, owner: hotels.length > 1 && [link(hotel), " · "] })));

function movers(hotels) {
  if (!data.recent_since) return null;
  const items = itemsOf(hotels, "movers").sort((a, b) => a.p_value - b.p_value);
  const rows = items.map((m) => el("li", {},
    tag(m.verdict, say(m.verdict)), m.owner, el("b", {}, label(m.category)),
    el("small", {}, say("fromTo",
      share(m.other_rate, m.other_complaints, m.other_reviews), share(m.complaint_rate, m.complaints, m.reviews)))));
  return section("movers",
    note(say("moversNote", day(data.recent_since), day(data.recent_until), day(data.earlier_since))),
    rows.length ? el("ul", { className: "scroll" }, rows) : say("noMovers"));
}

function alerts(hotels) {
  const total = hotels.reduce((sum, hotel) => sum + (hotel.alerts[0]?.total ?? 0), 0);
  const items = itemsOf(hotels, "alerts").sort((a, b) => (b.review_date ?? "").localeCompare(a.review_date ?? ""));
  const rows = items.slice(0, PORTFOLIO_ITEMS).map((a) => el("li", {}, tag("worse", say(a.kind)), a.owner?.[0], quote(a)));
  if (!total) return section("alerts", note(say("noAlerts")));
  return section("alerts", note(say("alertsNote", number(total))), el("ul", { className: "scroll" }, rows));
}

function heatMap() {
  const columns = data.categories.map((c) => c.category).filter((category) => category !== "other");
  const rows = data.hotels.map((hotel) => {
    const found = new Map(hotel.categories.map((c) => [c.category, c]));
    const cells = columns.map((category) => {
      const c = found.get(category);
      if (!c?.negative) return el("td", { style: "background: #f7f8f9" });
      const heat = hotel.scored < FEW_REVIEWS ? 0 : Math.min(1, c.rate / FULL_HEAT);
      return el("td", {
        title: `${label(category)}: ${share(c.rate, c.negative, hotel.scored)}, ${percent(c.low)}–${percent(c.high)}`,
        style: `background: rgb(184 64 47 / ${heat}); color: ${heat > 0.7 ? "#fff" : "inherit"}`,
      }, points(c.rate));
    });
    const node = el("tr", {}, el("th", { scope: "row" }, link(hotel)), el("td", {}, number(hotel.scored)), cells);
    return { hotel, found, node };
  });
  const headings = columns.map((category) => {
    const th = el("th", {}, el("button", { onclick: sort }, label(category)));
    function sort() {
      const key = (r) => (r.hotel.scored < FEW_REVIEWS ? -1 : r.found.get(category)?.rate ?? 0);
      grid.tBodies[0].append(...[...rows].sort((a, b) => key(b) - key(a)).map((r) => r.node));
      for (const other of headings) other.ariaSort = other === th ? "descending" : null;
    }
    return th;
  });
  const grid = table("heat", [say("hotel"), say("reviews"), ...headings], rows.map((r) => r.node));
  const search = el("input", { type: "search", placeholder: say("findHotel"), ariaLabel: say("findHotel") });
  search.oninput = () => {
    for (const r of rows) r.node.hidden = !r.hotel.name.toLowerCase().includes(search.value.toLowerCase());
  };
  return section("heatMap", note(say("heatMapNote")), rows.length > 10 && search, el("div", { className: "scroll" }, grid));
}

function categoryTable(hotel) {
  const widest = Math.max(...hotel.categories.flatMap((c) => [c.rate, c.praise_rate]));
  const bar = (kind, rate) => el("div", { className: `bar ${kind}`, style: `width: ${(100 * rate) / widest}%` });
  const rows = hotel.categories.map((c) => row(label(c.category),
    [percent(c.rate), " ", el("small", {}, `(${points(c.low)}–${points(c.high)})`), bar("negative", c.rate)],
    [percent(c.praise_rate), bar("positive", c.praise_rate)]));
  const headings = [say("category"), ...["complaints", "praise"].map((key) => el("th", { style: "width: 32%" }, say(key)))];
  return section("categories", note(say("categoriesNote", number(hotel.scored))), table("rows", headings, rows));
}

function topCards(hotel, sentiment, title) {
  const cards = hotel.top.filter((t) => t.sentiment === sentiment).map((t) => el("div", { className: sentiment },
    el("h3", {}, `${label(t.category)}: ${share(t.rate, t.reviews, hotel.scored)}`),
    el("small", {}, t.words.filter(Boolean).join(" · ")),
    t.quotes.map(quote)));
  return section(title, cards.length ? el("div", { className: "cards" }, cards) : note(say("none")));
}

function gaps(hotel) {
  const [first] = hotel.gaps;
  if (!first) return null;
  const others = data.competitors.join(", ") || (first.city ? say("inCity", first.city) : say("inPortfolio"));
  const verdicts = { worse: "trails", better: "leads", unclear: "unclear" };
  const rows = hotel.gaps.map((g) =>
    row(label(g.category), percent(g.complaint_rate), percent(g.other_rate), tag(g.verdict, say(verdicts[g.verdict]))));
  return section("gaps", note(say("gapsNote", number(first.other_reviews), others)),
    table("rows", [say("category"), say("thisHotel"), say("others"), ""], rows));
}

function fixes(hotel) {
  const rows = hotel.fixes.map((f) => el("li", {}, el("b", {}, label(f.category)), el("small", {}, say("fix",
    number(f.complaints), number(f.rating_with_complaint, 1), number(f.rating_without, 1),
    `★ ${number(f.associated_gain, 2)} (${number(f.gain_low, 2)}–${number(f.gain_high, 2)})`))));
  return rows.length > 0 && section("fixes", note(say("fixesNote")), el("ul", {}, rows));
}

function drawTrend(node, trend, highest) {
  if (!node.isConnected) return;
  if (!window.Plotly) document.head.append(el("script", {}, document.getElementById("plotly").textContent));
  const x = trend.months;
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const ticks = x.filter((_, i) => (x.length - 1 - i) % Math.ceil(x.length / 4) === 0);
  Plotly.newPlot(node, [
    { ...edge, y: trend.highs },
    { ...edge, y: trend.lows, fill: "tonexty", fillcolor: "rgba(184, 64, 47, 0.12)" },
    {
      x, y: trend.rates, mode: "lines+markers", line: { color: "#b8402f" }, hoverinfo: "text",
      text: x.map((m, i) => `${day(m, "month")}: ${percent(trend.rates[i])}, ${number(trend.reviews[i])} ${say("reviews")}`),
    },
  ], {
    showlegend: false, margin: { l: 40, r: 24, t: 8, b: 24 }, font: { family: "system-ui, sans-serif", size: 11 },
    xaxis: { fixedrange: true, showgrid: false, tickangle: 0, tickvals: ticks, ticktext: ticks.map((m) => day(m, "month")) },
    yaxis: { fixedrange: true, tickformat: ".0%", zeroline: false, range: [-0.04 * highest, 1.25 * highest] },
  }, { displayModeBar: false, responsive: true });
}

function trends(hotel) {
  const order = hotel.top.filter((t) => t.sentiment === "negative").map((t) => t.category);
  const shown = order.map((c) => hotel.trends.find((t) => t.category === c)).filter((t) => t?.months.length > 1);
  const highest = Math.max(0.05, ...shown.flatMap((t) => t.rates));
  const cards = shown.map((trend) => {
    const chart = el("div", { className: "chart" });
    setTimeout(drawTrend, 50, chart, trend, highest); // after the rest of the page shows
    return el("div", {}, el("h3", {}, label(trend.category)), chart);
  });
  return cards.length > 0 && section("trends", note(say("trendsNote")), el("div", { className: "cards" }, cards));
}

const portfolioPage = () => [
  ...heading(say("allHotels"), [[data.hotels.length, "hotels"], [data.reviews, "reviews"], [data.scored, "reviewsRead"]]),
  heatMap(),
  pair(movers(data.hotels), alerts(data.hotels)),
];

const hotelPage = (hotel) => [
  ...heading(hotel.name, [[hotel.reviews, "reviews"], [hotel.scored, "reviewsRead"], [hotel.rating, "meanRating", 2]]),
  pair(categoryTable(hotel), el("div", {}, movers([hotel]), fixes(hotel), gaps(hotel))),
  topCards(hotel, "negative", "topComplaints"),
  trends(hotel),
  topCards(hotel, "positive", "topPraise"),
  alerts([hotel]),
];

function render() {
  const many = data.hotels.length > 1;
  const hotel = many ? data.hotels.find((h) => `#${encodeURIComponent(h.hotel_id)}` === location.hash) : data.hotels[0];
  const picker = el("select", { ariaLabel: say("hotel"), onchange: () => { location.hash = picker.value; } },
    new Option(say("allHotels"), ""),
    data.hotels.map((h) => new Option(h.name, encodeURIComponent(h.hotel_id), false, h === hotel)));
  const other = language === "id" ? "en" : "id";
  const toggle = el("button", { onclick: () => { language = other; render(); } }, other.toUpperCase());
  document.documentElement.lang = language;
  for (const chart of document.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
  document.getElementById("page")?.remove();
  document.body.prepend(el("div", { id: "page" },
    el("header", {}, el("div", {}, el("a", { href: "#" }, say("title")), many && picker, toggle)),
    el("main", {}, hotel ? hotelPage(hotel) : portfolioPage()),
    el("footer", {}, say("footer"))));
}

addEventListener("hashchange", () => { render(); scrollTo(0, 0); });
addEventListener("DOMContentLoaded", render);
