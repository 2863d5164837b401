// Draws each plot from the numbers that plots.py put into the page.
"use strict";

const plots = JSON.parse(document.getElementById("plots").textContent);
const FEW = 16; // so many names fit beside a plot
const SERIES = colour("series").split(" ").length;

// The hosts whose curves have a colour and a band, each with its place among the colours.
const picked = new Map(plots.curves?.chosen.map((host, place) => [host, place]));

function drawCurves({ lines }) {
  const reach = largest(lines.flatMap((line) => line.off_line_ns.map((ns, i) => Math.abs(ns) + line.error_ns[i])));
  const [unit, size] = unitFor(reach);
  const span = largest(lines.map((line) => line.steps.at(-1) * line.step_s * 1e9));
  const [timeUnit, timeSize] = unitFor(span < 60e9 ? span : span / 5); // 90 s reads better than 1.5 min
  const times = (line) => line.steps.map((step) => (step * line.step_s * 1e9) / timeSize);
  const curve = (group, style) => {
    const joined = (values) => group.flatMap((line) => [...values(line), null]);
    const about = (line) => {
      const name = plain(plots.hosts[line.host]);
      return line.error_ns.map((ns) => [line.host, name, ns === null ? "?" : ns / size]);
    };
    const value = `%{y:.4~r} ± %{customdata[2]:.3~r} ${unit}`;
    return {
      mode: "lines",
      x: joined(times),
      y: joined((line) => line.off_line_ns.map((ns) => ns / size)),
      customdata: joined(about),
      hovertemplate: `<b>%{customdata[1]}</b><br>${value}<br>at %{x:.4~r} ${timeUnit}<extra></extra>`,
      ...style,
    };
  };
  const [errorUnit, errorSize] = unitFor(largest(lines.flatMap((line) => line.error_ns)));
  const error = (line, color) => ({
    ...curve([line], { yaxis: "y2", line: { color, width: 1.25 } }),
    y: line.error_ns.map((ns) => ns && ns / errorSize),
    hovertemplate: `<b>%{customdata[1]}</b><br>± %{y:.3~r} ${errorUnit}<br>at %{x:.4~r} ${timeUnit}<extra></extra>`,
  });
  const band = (line, color) => {
    const edge = (sign) => line.off_line_ns.map((ns, i) => (ns + sign * line.error_ns[i]) / size);
    const outline = { x: [...times(line), ...times(line).reverse()], y: [...edge(1), ...edge(-1).reverse()] };
    const paint = { fill: "toself", fillcolor: `${color}1c`, line: { color: `${color}55`, width: 1 } };
    return { ...outline, ...paint, mode: "lines", hoverinfo: "skip" };
  };

  // The others go in a few dozen translucent layers: quick to draw, and darker where most clocks run.
  const others = lines.filter((line) => !picked.has(line.host));
  const layers = Math.min(others.length, 32);
  const faint = { line: { color: colour("faint"), width: 1 }, opacity: others.length > 200 ? 0.12 : 0.6 };
  const traces = range(layers).map((layer) => curve(others.filter((_, i) => i % layers === layer), faint));
  const legend = document.getElementById("legend");
  legend.replaceChildren();
  for (const [host, place] of picked) {
    const line = lines.find((candidate) => candidate.host === host);
    const color = colour("series").split(" ")[place];
    traces.push(band(line, color), curve([line], { line: { color, width: 2 } }), error(line, color));
    const chip = Object.assign(document.createElement("button"), { textContent: plots.hosts[host] });
    chip.style.setProperty("--colour", color);
    chip.addEventListener("click", () => toggle(host));
    legend.append(chip);
  }
  return draw("curves", traces, {
    xaxis: axis({ ticksuffix: ` ${timeUnit}`, showgrid: false, zeroline: false, anchor: picked.size ? "y2" : "y" }),
    yaxis: axis({ ticksuffix: ` ${unit}`, domain: [0.3, 1] }),
    yaxis2: axis({ tickprefix: "±", ticksuffix: ` ${errorUnit}`, domain: [0, 0.2], rangemode: "tozero" }),
    annotations: picked.size ? [panelTitle("Error bound", 0.21)] : [],
  });
}

function toggle(host) {
  if (!picked.delete(host)) {
    if (picked.size === SERIES) picked.delete(picked.keys().next().value);
    picked.set(host, range(SERIES).find((place) => ![...picked.values()].includes(place)));
  }
  drawCurves(plots.curves);
}

function pick(host) {
  if (!plots.curves?.lines.some((line) => line.host === host)) return;
  if (!picked.has(host)) toggle(host);
  document.getElementById("curves").parentElement.scrollIntoView({ behavior: "smooth", block: "nearest" });
}

function drawDrifts({ hosts, drift_ppm, odd }) {
  const names = hosts.map((host) => plots.hosts[host]);
  const isOdd = new Set(odd);
  const [usualColour, oddColour] = [colour("accent"), colour("warning")];
  const color = hosts.map((host) => (isOdd.has(host) ? oddColour : usualColour));
  const trace = {
    customdata: hosts.map((host, i) => [host, plain(names[i]), drift_ppm[i]]),
    hovertemplate: "<b>%{customdata[1]}</b><br>%{customdata[2]:+.3f} ppm<extra></extra>",
  };
  const drift = axis({ ticksuffix: " ppm" });
  if (hosts.length <= FEW) {
    const width = Math.min(0.65, hosts.length / 10);
    const bars = { type: "bar", orientation: "h", x: drift_ppm, width, marker: { color }, ...trace };
    return draw("drifts", [bars], { xaxis: drift, yaxis: namedAxis(names, FEW, { range: [hosts.length - 0.5, -0.5] }) });
  }
  const size = hosts.map((host) => (isOdd.has(host) ? 9 : hosts.length > 256 ? 3 : 6));
  const dots = { mode: "markers", y: drift_ppm, marker: { color, size, opacity: 0.8, line: { width: 0 } }, ...trace };
  const label = (i) => ({ x: i, y: drift_ppm[i], text: brief(names[i]), showarrow: false, yshift: 14 });
  const annotations = odd.length > 4 ? [] : odd.map((host) => label(hosts.indexOf(host)));
  return draw("drifts", [dots], { xaxis: namedAxis(names, 4), yaxis: drift, annotations });
}

function drawLatencies({ edges_ns, before, after }) {
  const panels = Object.entries({ Without: before, With: after }).filter(([, bins]) => bins);
  const total = (counts) => counts.reduce((sum, count) => sum + count, 0);
  // The axis is logarithmic on both sides. The few messages nearer to zero than `floor` share the innermost bar.
  const firstBin = ([ordered, reversed]) => {
    const few = total([...ordered, ...reversed]) / 50;
    let seen = 0;
    return ordered.findIndex((count, bin) => (seen += count + reversed[bin]) > few);
  };
  const floor = Math.max(1, Math.min(...panels.map(([, bins]) => firstBin(bins))) - 8);
  const INNER = 0.15;
  const place = (ns) => (ns ? INNER + Math.log10(ns / edges_ns[floor]) : 0);
  const bars = (counts, sign, yaxis) => {
    const spans = [[0, edges_ns[floor], total(counts.slice(0, floor))]]
      .concat(counts.slice(floor, -1).map((count, i) => [edges_ns[floor + i], edges_ns[floor + i + 1], count]))
      .filter(([, , count]) => count);
    const width = spans.map(([low, high]) => place(high) - place(low));
    return {
      type: "bar",
      yaxis,
      x: spans.map(([low], i) => sign * (place(low) + width[i] / 2)),
      y: spans.map(([, , count], i) => count / width[i]), // the area is the count
      width,
      marker: { color: colour(sign < 0 ? "bad" : "accent"), line: { width: 0 } },
      customdata: spans.map(([low, high, count]) => [count, duration(sign * low || 0), duration(sign * high)]),
      hovertemplate: "<b>%{customdata[0]:,} messages</b><br>%{customdata[1]} to %{customdata[2]}<extra></extra>",
    };
  };
  const traces = panels.flatMap(([, bins], i) => [bars(bins[0], 1, `y${i + 1}`), bars(bins[1], -1, `y${i + 1}`)]);
  const [left, right] = [-1, 1].map((sign) => Math.max(0.3, largest(traces.flatMap((t) => t.x).map((x) => sign * x)) + 0.2));
  const decades = [];
  for (const ns of range(19).map((power) => 10 ** power)) {
    const next = decades.length ? place(decades.at(-1)) + (left + right) / 8 : (left + right) / 14;
    if (place(ns) >= next) decades.push(ns);
  }
  const ticks = [0, ...decades.flatMap((ns) => [ns, -ns])];
  const layout = {
    barmode: "overlay",
    annotations: [],
    xaxis: axis({
      range: [-left, right],
      tickvals: ticks.map((ns) => Math.sign(ns) * place(Math.abs(ns))),
      ticktext: ticks.map((ns) => (ns ? duration(ns) : "0")),
      tickangle: 0,
      zeroline: true,
      anchor: `y${panels.length}`,
    }),
  };
  panels.forEach(([name], i) => {
    const top = 1 - i / panels.length;
    const domain = [top - 1 / panels.length, top - 0.1];
    layout.annotations.push(panelTitle(`${name} the fix`, domain[1]));
    layout[`yaxis${i ? i + 1 : ""}`] = axis({ domain, showticklabels: false, showgrid: false, ticks: "" });
  });
  return draw("latencies", traces, layout);
}

function drawPairs({ blocks, counts, worst_ns }) {
  const names = blocks.map(([first, last]) => plain(first === last ? first : `${first} … ${last}`));
  const firsts = blocks.map(([first]) => first);
  const most = Math.max(2, largest(counts.flat()));
  const text = (count, from, to) =>
    `<b>${names[from]} to ${names[to]}</b><br>${count.toLocaleString("en")} violations` +
    `<br>the worst by ${duration(worst_ns[from][to])}`;
  const gap = blocks.length <= 2 * FEW ? 2 : 0;
  const map = {
    type: "heatmap",
    z: counts.map((row) => row.map((count) => (count ? Math.log10(count) : null))),
    text: counts.map((row, from) => row.map((count, to) => (count ? text(count, from, to) : ""))),
    hovertemplate: "%{text}<extra></extra>",
    hoverongaps: false,
    xgap: gap,
    ygap: gap,
    zmin: 0,
    zmax: Math.log10(most),
    colorscale: [[0, colour("pale")], [1, colour("hot")]],
    colorbar: colourBar("violations", [1, Math.round(Math.sqrt(most)), most], (count) => count.toLocaleString("en")),
  };
  const figure = (count, x, y) =>
    count ? [{ x, y, text: count.toLocaleString("en"), showarrow: false, font: { color: colour("ink") } }] : [];
  const labels = blocks.length <= FEW ? FEW : 8;
  return draw("pairs", [map], {
    plot_bgcolor: colour("wash"),
    annotations: blocks.length <= FEW / 2 ? counts.flatMap((row, y) => row.flatMap((count, x) => figure(count, x, y))) : [],
    xaxis: namedAxis(firsts, labels === FEW ? FEW : 4, { title: { text: "to" }, autotickangles: [0, -90] }),
    yaxis: namedAxis(firsts, labels, { title: { text: "from", standoff: 12 }, range: [blocks.length - 0.5, -0.5] }),
  });
}

function drawTree({ nodes }) {
  const few = nodes.length <= FEW;
  // A node stands on the line of its first child, so only the others start a new line.
  const depth = [0];
  const line = [0];
  nodes.slice(1).forEach(([, parent], i) => {
    depth.push(depth[parent] + 1);
    line.push(line[i] + (parent === i ? 0 : 1));
  });
  const children = range(nodes.length).slice(1);
  const parent = (node) => nodes[node][1];
  const trip = (node) => Math.max(nodes[node][2], 1);
  const [across, along] = few ? ["x", "y"] : ["y", "x"];
  const at = (some) => ({ [across]: some.map((node) => depth[node]), [along]: some.map((node) => line[node]) });
  const fork = (node) => depth[node] - (few ? 0.75 : 0.5);
  const edges = {
    mode: "lines",
    [across]: children.flatMap((node) => [depth[node] - 1, fork(node), fork(node), depth[node], null]),
    [along]: children.flatMap((node) => [line[parent(node)], line[parent(node)], line[node], line[node], null]),
    line: { color: colour("faint"), width: nodes.length > 256 ? 0.5 : 1.25 },
    hoverinfo: "skip",
  };
  const size = few ? 11 : nodes.length > 256 ? 3 : 8;
  const dots = (some, marker, hover) => ({
    ...at(some),
    mode: few ? "markers+text" : "markers",
    text: some.map((node) => brief(nodes[node][0])),
    textposition: "top center",
    textfont: { color: colour("ink") },
    marker: { size, opacity: 1, line: { width: 0 }, ...marker },
    hovertext: some.map((node) => `<b>${plain(nodes[node][0])}</b><br>${hover(node)}`),
    hovertemplate: "%{hovertext}<extra></extra>",
  });
  const fastest = -largest(children.map((node) => -trip(node)));
  const slowest = Math.max(largest(children.map(trip)), 3 * fastest); // so that jitter raises no alarm
  const usual = children.map(trip).sort((a, b) => a - b)[children.length >> 1];
  const scale = {
    size: children.map((node) => (trip(node) > 3 * usual ? Math.max(size, 9) : size)),
    color: children.map((node) => Math.log10(trip(node))),
    cmin: Math.log10(fastest),
    cmax: Math.log10(slowest),
    colorscale: [[0, colour("accent")], [0.35, colour("accent")], [0.7, colour("warning")], [1, colour("bad")]],
    showscale: !few,
    colorbar: colourBar("round trip", [fastest, Math.sqrt(fastest * slowest), slowest], duration),
  };
  const traces = [
    edges,
    dots([0], { color: colour("ink") }, () => "the global clock"),
    dots(children, scale, (node) => `round trip to ${plain(nodes[parent(node)][0])}: ${duration(nodes[node][2])}`),
  ];
  const lines = line.at(-1);
  if (!few) {
    const steps = axis({ title: { text: "steps from the root" }, autorange: "reversed", dtick: 1, showgrid: false, zeroline: false });
    return draw("tree", traces, { xaxis: { visible: false, range: [-lines / 80, lines * 1.01] }, yaxis: steps });
  }
  const label = (node) => ({ x: depth[node] - 0.4, y: line[node], text: duration(nodes[node][2]) });
  document.getElementById("tree").style.height = `${110 + 44 * lines}px`;
  return draw("tree", traces, {
    annotations: children.map((node) => ({ ...label(node), showarrow: false, bgcolor: colour("card") })),
    xaxis: { visible: false, range: [-0.3, largest(depth) + 0.3] },
    yaxis: { visible: false, range: [lines + 0.4, -0.6] },
  });
}

function drawAll() {
  const drawers = { curves: drawCurves, drifts: drawDrifts, latencies: drawLatencies, pairs: drawPairs, tree: drawTree };
  return Promise.all(Object.entries(drawers).map(([name, drawer]) => plots[name] && drawer(plots[name])));
}

drawAll().then(([curves, drifts]) => {
  for (const plot of [curves, drifts]) plot?.on("plotly_click", ({ points }) => pick(points[0].customdata[0]));
  document.body.dataset.drawn = "";
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
document.getElementById("ranks").tBodies[0].addEventListener("click", ({ target }) => {
  if (getSelection().isCollapsed) pick(Number(target.closest("tr")?.dataset.host));
});
