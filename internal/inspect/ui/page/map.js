import { $, draw, glyphs, rank, svg, worst } from "./dom.js";

const labelLength = 16;

export const clusterKey = (cluster) => cluster.context || `peer ${cluster.name}`;

// healthOf is the health that a cluster reports. If it was not read, it is the worst that its peers report of it.
export function healthOf(cluster, clusters) {
  if (cluster.given) {
    const parts = (cluster.federations ?? []).map((f) => f.health);
    if (cluster.gateway) parts.push(cluster.gateway.health);
    return cluster.health === "Unknown" ? "Unknown" : worst([cluster.health, ...parts]);
  }
  return worst(clusters.flatMap((c) => c.peers ?? []).filter((p) => p.name === cluster.name).map((p) => p.health));
}

export const linkName = (link) => `${link.direction === "Import" ? "imports from" : "exports to"} ${link.peer}`;

export const linkFacts = (link) =>
  link.up
    ? ["up", `dialled by ${link.dialledBy}`, link.roundTripSeconds && `${Number((link.roundTripSeconds * 1000).toPrecision(3))} ms`].filter(Boolean).join(" · ")
    : `down · ${link.reason}`;

// linksOf has one link for each pair, as bad as the worse of its two directions.
export function linksOf(clusters) {
  const links = new Map();
  clusters.forEach((cluster, from) => {
    for (const peer of cluster.peers ?? []) {
      const to = clusters.findIndex((c) => c.name === peer.name);
      const ends = [Math.min(from, to), Math.max(from, to)];
      const link = links.get(`${ends}`) ?? { ends, health: "OK", words: [] };
      link.health = worst([link.health, peer.health]);
      link.words.push(`${cluster.name} reads ${peer.name}: ${peer.reason ?? "live"}`);
      for (const through of (cluster.gateway?.links ?? []).filter((l) => l.peer === peer.name)) {
        link.health = worst([link.health, through.health]);
        link.words.push(`${cluster.name} ${linkName(through)} through the gateway: ${linkFacts(through)}`);
      }
      links.set(`${ends}`, link);
    }
  });
  return [...links.values()].sort((a, b) => rank(a.health) - rank(b.health));
}

// place spaces points evenly along an ellipse. Even angles would crowd its ends.
function place(n, width, height) {
  const rx = n === 1 ? 0 : Math.min(width / 2 - 130, 110 + 28 * n);
  const ry = height / 2 - 44;
  const fine = Array.from({ length: 721 }, (_, i) => (n === 3 ? 1.5 : 1) * Math.PI + (i * Math.PI) / 360);
  const lengths = [0];
  fine.forEach((t, i) => i && lengths.push(lengths[i - 1] + Math.hypot(rx * Math.sin(t), ry * Math.cos(t))));
  return Array.from({ length: n }, (_, i) => {
    const t = fine[lengths.findIndex((length) => length >= (lengths.at(-1) * i) / n - 1e-6)];
    return { x: width / 2 + rx * Math.cos(t), y: height / 2 + ry * Math.sin(t), cos: Math.cos(t), sin: Math.sin(t) };
  });
}

function label(name, at, radius) {
  const beside = Math.abs(at.cos) > 0.8;
  const half = labelLength / 2;
  const position = beside
    ? { x: Math.sign(at.cos) * (radius + 8), y: 4 + at.sin * 8, "text-anchor": at.cos > 0 ? "start" : "end" }
    : { y: at.sin < 0 ? -radius - 8 : radius + 17, "text-anchor": "middle" };
  // Clusters' names tend to differ at the end, so a long one loses its middle.
  return svg("text", { class: "name", ...position }, name.length > labelLength ? `${name.slice(0, half - 1)}…${name.slice(-half)}` : name);
}

export function drawMap(clusters, selected, select) {
  const map = $("map");
  const width = Math.max(map.clientWidth, Math.min(clusters.length * 45, 1400), 480);
  const height = clusters.length <= 2 ? 110 : Math.min(190 + clusters.length * 7, 520);
  const nodes = clusters.map((c) => ({ key: clusterKey(c), name: c.name, given: c.given, health: healthOf(c, clusters) }));
  const links = linksOf(clusters);
  draw(map, [nodes, links, selected, width], () => {
    map.setAttribute("viewBox", `0 0 ${width} ${height}`);
    map.classList.toggle("dense", links.length > 20);
    const points = place(nodes.length, width, height);
    const radius = nodes.length > 10 ? 11 : 15;
    const chosen = nodes.findIndex((node) => node.key === selected);
    const line = ({ ends, health, words }) => {
      const [a, b] = ends.map((i) => points[i]);
      const focus = chosen < 0 ? "" : ends.includes(chosen) ? "near" : "far";
      return svg("line", { class: `link ${health} ${focus}`, x1: a.x, y1: a.y, x2: b.x, y2: b.y }, svg("title", {}, words.join("\n")));
    };
    const dot = (node, i) =>
      svg("g", {
          class: `node ${node.health} ${node.given ? "given" : ""}`,
          transform: `translate(${points[i].x} ${points[i].y})`,
          role: "button", "aria-label": `${node.name}: ${node.health}`, "aria-current": `${i === chosen}`,
          "data-key": node.key, "data-roving": "",
          click: () => select(node.key),
          keydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), select(node.key)),
        },
        svg("title", {}, node.name),
        svg("circle", { class: "ring", r: radius + 4 }),
        svg("circle", { class: "disc", r: radius }),
        svg("text", { class: "glyph", y: 4.5, "text-anchor": "middle" }, glyphs[node.health]),
        label(node.name, points[i], radius));
    return [links.map(line), nodes.map(dot)];
  });
}
