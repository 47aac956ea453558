// Lays a graph with no cycles out in columns, so that every edge runs left to right.

export const NODE = { width: 178, height: 66 };
const GAP = { x: 38, y: 14 };
const LANE_HEIGHT = 6;

/**
 * `sources` maps each key to the keys that come before it. Returns each key's box, and each edge
 * as an SVG path. An edge that skips a column gets a lane there, so that it passes behind no box.
 */
export function layOut(sources) {
  const boxes = assignColumns(sources);
  const columns = [];
  const add = (box) => (columns[box.column] ??= []).push(box);
  for (const key of sources.keys()) add(boxes.get(key));

  const routes = [...sources].flatMap(([to, keys]) =>
    keys.map((from) => {
      const [first, last] = [boxes.get(from), boxes.get(to)];
      const stops = [first];
      for (let column = first.column + 1; column < last.column; column++) {
        const before = stops.at(-1);
        if (!before.lane) add((before.lane = { column, height: LANE_HEIGHT, before: [before] }));
        stops.push(before.lane);
      }
      last.before.push(stops.at(-1));
      return { from, to, stops: [...stops, last] };
    }),
  );

  const height = Math.max(0, ...columns.map(stack));
  centreLoneSource(columns);
  return {
    boxes,
    edges: routes.map(({ from, to, stops }) => ({ from, to, path: pathThrough(stops) })),
    width: columns.length * (NODE.width + GAP.x) - GAP.x,
    height,
  };
}

/** Each key goes one column after the last of its sources. */
function assignColumns(sources) {
  const boxes = new Map();
  const [unmet, targets] = [new Map(), new Map()];
  for (const [key, keys] of sources) {
    boxes.set(key, { column: 0, height: NODE.height, before: [] });
    unmet.set(key, keys.length);
    targets.set(key, []);
  }
  for (const [key, keys] of sources) for (const from of keys) targets.get(from).push(key);
  const ready = [...sources.keys()].filter((key) => !unmet.get(key));
  for (const key of ready) {
    for (const target of targets.get(key)) {
      const box = boxes.get(target);
      box.column = Math.max(box.column, boxes.get(key).column + 1);
      unmet.set(target, unmet.get(target) - 1);
      if (!unmet.get(target)) ready.push(target);
    }
  }
  return boxes;
}

const middle = (box) => box.y + box.height / 2;
const mean = (boxes) => boxes.reduce((sum, box) => sum + middle(box), 0) / (boxes.length || 1);

/** Puts each box as nearly level with its sources as there is room for. Returns the bottom. */
function stack(column) {
  for (const box of column) box.level = mean(box.before);
  let free = 0;
  for (const box of column.sort((a, b) => a.level - b.level)) {
    box.x = box.column * (NODE.width + GAP.x);
    box.y = Math.max(free, box.level - box.height / 2);
    free = box.y + box.height + GAP.y;
  }
  // Making room only pushes boxes down, so the column as a whole goes back up.
  const sag = mean(column) - column.reduce((sum, box) => sum + box.level, 0) / column.length;
  const lift = Math.min(column[0].y, sag);
  for (const box of column) box.y -= lift;
  return free - GAP.y - lift;
}

/** The root planner faces its first few tasks, and so stays in sight however many there are. */
function centreLoneSource([first, second]) {
  if (first?.length !== 1 || !second) return;
  first[0].y = Math.max(0, mean(second.slice(0, 7)) - NODE.height / 2);
}

function pathThrough([first, ...rest]) {
  let y = middle(first);
  let path = `M${first.x + NODE.width} ${y}`;
  for (const box of rest) {
    const bend = box.x - GAP.x / 2;
    path += `C${bend} ${y} ${bend} ${middle(box)} ${box.x} ${middle(box)}`;
    if (box !== rest.at(-1)) path += `h${NODE.width}`;
    y = middle(box);
  }
  return path;
}
