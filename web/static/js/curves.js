// Loss curves of one run or of several.

import { figure } from "./format.js";
import { useLayoutEffect, useRef, useState } from "./hooks.js";
import { html } from "./widgets.js";

const HEIGHT = 280, LEFT = 44, RIGHT = 20, TOP = 12, BOTTOM = 40, COLOURS = 6;

function ticks(low, high, most) {
  const rough = (high - low) / most, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** Each run has a `label` and `rows`. */
export function Curves({ runs }) {
  const frame = useRef();
  const [width, setWidth] = useState(640);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([seen]) => setWidth(seen.contentRect.width));
    observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);

  const points = (run, name) => run.rows.filter((row) => Number.isFinite(row[name])).map((row) => [row.step, row[name]]);
  const all = runs.flatMap((run) => [...points(run, "train_loss"), ...points(run, "val_loss")]);
  const losses = all.length ? all.map(([, loss]) => loss) : [0, 1];
  const xs = ticks(0, Math.max(6, ...all.map(([step]) => step)), width < 480 ? 3 : 6);
  const ys = ticks(Math.min(...losses), Math.max(...losses, Math.min(...losses) + 0.01), 5);
  const x = (step) => LEFT + ((width - LEFT - RIGHT) * step) / xs.at(-1);
  const y = (loss) => TOP + ((HEIGHT - TOP - BOTTOM) * (ys.at(-1) - loss)) / (ys.at(-1) - ys[0]);
  const line = (run, name) => html`<polyline class=${name} points=${points(run, name).map(([s, l]) => `${x(s)},${y(l)}`).join(" ")} />`;

  return html`
    <figure class="curves" ref=${frame}>
      <svg viewBox="0 0 ${width} ${HEIGHT}" role="img" aria-label="Loss against the step">
        ${ys.map((loss) => html`
          <line x1=${LEFT} x2=${width - RIGHT} y1=${y(loss)} y2=${y(loss)} />
          <text x=${LEFT - 8} y=${y(loss) + 4} text-anchor="end">${figure(loss)}</text>`)}
        ${xs.map((step) => html`<text x=${x(step)} y=${HEIGHT - BOTTOM + 18} text-anchor="middle">${figure(step)}</text>`)}
        <text x=${(LEFT + width - RIGHT) / 2} y=${HEIGHT - 3} text-anchor="middle">step</text>
        ${runs.map((run, index) => html`
          <g class="series-${index % COLOURS}">
            ${line(run, "train_loss")}${line(run, "val_loss")}
            ${points(run, "val_loss").map(([step, loss]) => html`
              <circle cx=${x(step)} cy=${y(loss)} r="3"><title>step ${step}: ${figure(loss)}</title></circle>`)}
          </g>`)}
      </svg>
      <figcaption>
        ${runs.length > 1 && runs.map((run, index) => html`<span><i class="series-${index % COLOURS}" />${run.label}</span>`)}
        <span>Bold: validation loss. Faint: training loss.</span>
      </figcaption>
    </figure>`;
}
