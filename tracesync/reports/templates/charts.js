// What all plots share: colours, units, axes, and the call to plotly.
"use strict";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// plotly reads tags and entities in any text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const brief = (text) => plain(text.length > 18 ? `${text.slice(0, 8)}…${text.slice(-9)}` : text);

const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);

const range = (count) => [...Array(count).keys()];

const unitFor = (ns) =>
  [["h", 3600e9], ["min", 60e9], ["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find(([, size]) => ns >= size) ?? ["ns", 1];

function duration(ns) {
  const [unit, size] = unitFor(Math.min(Math.abs(ns), 1e9));
  return `${Number((ns / size).toPrecision(3)).toLocaleString("en")} ${unit}`.replace("-", "−");
}

const axis = (options) => ({
  automargin: true,
  gridcolor: colour("rule"),
  zerolinecolor: colour("faint"),
  ticks: "outside",
  tickcolor: "transparent",
  ticklen: 4,
  ...options,
});

// An axis with a place for each name. It labels as many as fit.
function namedAxis(names, most, options) {
  const tickvals = range(names.length).filter((place) => place % Math.ceil(names.length / most) === 0);
  const ticktext = tickvals.map((place) => brief(names[place]));
  return axis({ type: "linear", tickvals, ticktext, showgrid: false, zeroline: false, ...options });
}

const panelTitle = (text, y) => ({
  text, x: 0, y, xref: "paper", yref: "paper", xanchor: "left", yanchor: "bottom",
  showarrow: false, font: { color: colour("ink"), size: 13 },
});

const colourBar = (title, values, label) => ({
  title: { text: title, side: "right" },
  thickness: 10,
  len: 0.8,
  ticks: "outside",
  ticklen: 4,
  tickcolor: "transparent",
  outlinewidth: 0,
  tickvals: values.map(Math.log10),
  ticktext: values.map(label),
});

function draw(id, traces, layout) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") };
  const common = {
    font,
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    margin: { l: 10, r: 10, t: 24, b: 10 },
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("ink"), bordercolor: colour("ink"), font: { ...font, color: colour("card") } },
    modebar: { bgcolor: "transparent", color: colour("faint"), activecolor: colour("accent") },
    uirevision: id,
  };
  const buttons = [["zoom2d", "pan2d", "resetScale2d", "toImage"]];
  const config = { responsive: true, displaylogo: false, modeBarButtons: buttons, toImageButtonOptions: { filename: id } };
  return Plotly.react(id, traces, { ...common, ...layout }, config);
}
