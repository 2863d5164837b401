// Draws each algorithm's cost and error against the number of hosts.
"use strict";

const { algorithms, outcomes } = JSON.parse(document.getElementById("numbers").textContent);
const sizes = [...new Set(outcomes.map((outcome) => outcome.hosts))];
const SYMBOLS = ["circle", "square", "diamond", "x"];
const SIDESTEP = 1.07; // lines often coincide, so each stands a little aside

const visible = (ns) => Math.max(ns, 1); // a logarithmic axis has no zero

function durationAxis(values) {
  const low = Math.floor(Math.log10(visible(Math.min(...values))));
  const high = Math.floor(Math.log10(visible(largest(values)))) + 1;
  const tickvals = range(high - low + 1).map((step) => 10 ** (low + step));
  return axis({ type: "log", range: [low - 0.1, high + 0.1], tickvals, ticktext: tickvals.map(duration) });
}

// `figures` gives an outcome's lowest, plotted and highest value.
function drawAgainstHosts(id, figures, describe) {
  const traces = algorithms.flatMap((name, place) => {
    const own = outcomes.filter((outcome) => outcome.algorithm === name);
    const color = colour("series").split(" ")[place];
    const [low, y, high] = range(3).map((which) => own.map((outcome) => visible(figures(outcome)[which])));
    const bars = { array: y.map((ns, i) => high[i] - ns), arrayminus: y.map((ns, i) => ns - low[i]) };
    const trace = {
      name,
      x: own.map((outcome) => outcome.hosts * SIDESTEP ** (place - (algorithms.length - 1) / 2)),
      y,
      error_y: { ...bars, symmetric: false, width: 0, thickness: 1, color },
      text: own.map((outcome) => `<b>${name}</b>, ${outcome.hosts.toLocaleString("en")} hosts<br>${describe(outcome)}`),
      hoverinfo: "text",
      mode: "lines+markers",
      line: { color, width: 1.5 },
      marker: { symbol: SYMBOLS[place], size: 7 },
    };
    return own.length ? [trace] : [];
  });
  const ticktext = sizes.map((hosts) => hosts.toLocaleString("en"));
  return draw(id, traces, {
    showlegend: true,
    legend: { orientation: "h", yref: "container", x: 0, y: 0, yanchor: "bottom" },
    xaxis: axis({ type: "log", title: { text: "hosts" }, tickvals: sizes, ticktext }),
    yaxis: durationAxis(outcomes.flatMap(figures)),
  });
}

function drawErrors(moment) {
  const figures = (outcome) => ["p50_ns", "p99_ns", "worst_ns"].map((name) => outcome[moment][name]);
  const describe = (outcome) => figures(outcome).map((ns, i) => `${["p50", "p99", "worst"][i]} ${duration(ns)}`);
  return drawAgainstHosts(moment, figures, (outcome) => describe(outcome).join(", "));
}

const drawAll = () =>
  Promise.all([
    drawAgainstHosts("round", ({ round_ns }) => [round_ns, round_ns, round_ns], ({ round_ns }) => duration(round_ns)),
    drawErrors("at_round"),
    drawErrors("mid_job"),
  ]);

drawAll().then(() => (document.body.dataset.drawn = ""));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
