// Training and eval jobs: the list, one job or a comparison of several, and an eval's report.

import { address, get, post } from "./api.js";
import { Curves } from "./curves.js";
import { useForget } from "./erasure.js";
import { duration, figure, moment } from "./format.js";
import { TopBar } from "./frame.js";
import { useApp, useLayoutEffect, useLoaded, useRef, useState } from "./hooks.js";
import { Markdown } from "./prose.js";
import { useAsk } from "./study.js";
import { html, Icon, IconButton, Problem, Progress } from "./widgets.js";

const EXAMPLE = "Train two tiny models on my notes for 200 steps, with and without warmup, and compare them";
const TONES = { succeeded: "good", failed: "bad", lost: "bad", cancelled: "warn" };

const isUnfinished = (job) => job.state === "queued" || job.state === "running";
const titleOf = ({ kind, spec }) =>
  kind === "eval" ? `Eval: ${spec.suite.split("/").pop()}` : `Training: ${[spec.task, spec.architecture !== "transformer" && spec.architecture, spec.steps && `${figure(spec.steps)} steps`].filter(Boolean).join(", ")}`;
const StateBadge = ({ job }) => html`<span class="badge ${TONES[job.state] ?? ""}">${job.state}</span>`;
const Back = () => html`<a class="button small" href="#/jobs"><${Icon} name="arrow-left" />All experiments</a>`;

export function Jobs() {
  const { version } = useApp();
  const { value, error } = useLoaded(() => get("jobs"), [version], () => 2000);
  const [chosen, setChosen] = useState([]);
  const ask = useAsk();
  const toggle = (id) => setChosen(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);
  return html`
    <${TopBar} title="Experiments">
      ${chosen.length > 1 && html`<a class="button primary" href="#/jobs/${chosen.join(",")}">Compare ${chosen.length} runs</a>`}
    <//>
    <div class="scroller">
      <div class="page">
        ${error && html`<${Problem}>${error.message}<//>`}
        ${value && !value.jobs.length && html`
          <section class="empty">
            <h2>Learn by running it</h2>
            <p>Ask for an experiment in plain words. Small models train in the background, and their curves, logs and reports appear here.</p>
            <button class="chip" onClick=${() => ask(EXAMPLE)}>${EXAMPLE}</button>
          </section>`}
        ${value?.jobs.length > 0 && html`
          <section class="card list">
            <header><div class="titles"><h2>Jobs</h2><p>Tick two or more training runs to compare them.</p></div></header>
            <ul class="rows">${value.jobs.map((job) => html`<${JobRow} key=${job.id} job=${job} label=${value.labels[job.id]} isChosen=${chosen.includes(job.id)} toggle=${toggle} />`)}</ul>
          </section>`}
        ${value?.evals.length > 0 && html`
          <section class="card list">
            <header><div class="titles"><h2>Eval reports</h2></div></header>
            <ul class="rows">
              ${value.evals.map(({ name, updated }) => html`
                <li><a class="name" href="#/evals/${encodeURIComponent(name)}"><${Icon} name="file-text" /><span>${name}</span></a><small>${moment(updated)}</small></li>`)}
            </ul>
          </section>`}
      </div>
    </div>`;
}

function JobRow({ job, label, isChosen, toggle }) {
  const { done, total } = job.progress ?? {};
  const [metric] = Object.entries(job.metrics);
  const gist = job.state === "succeeded" && metric ? `${metric[0]} ${figure(metric[1])}` : job.state === "running" && total ? `${Math.floor((100 * done) / total)}%` : "";
  return html`
    <li>
      <input type="checkbox" aria-label="Compare job ${job.id}" disabled=${job.kind !== "training"} checked=${isChosen} onChange=${() => toggle(job.id)} />
      <a class="name stacked" href="#/jobs/${job.id}"><span>${titleOf(job)}</span><small>${[label, job.id, moment(job.created)].filter(Boolean).join(" · ")}</small></a>
      <small>${gist}</small><${StateBadge} job=${job} />
    </li>`;
}

/** A run writes its rows only when it saves, so the figures seen since then are added. */
function useLiveRows(views) {
  const seen = useRef({}).current;
  return views.map(({ job, label, rows }) => {
    const latest = (seen[job.id] ??= []), last = latest.at(-1), { step, train_loss, val_loss } = job.metrics;
    if (job.state === "running" && step > (last?.step ?? 0)) {
      latest.push({ step, train_loss, val_loss: last && val_loss !== last.shown ? val_loss : null, shown: val_loss });
    }
    const since = job.state === "running" ? latest.filter((row) => row.step > (rows.at(-1)?.step ?? 0)) : [];
    return { label: label || job.id, rows: [...rows, ...since] };
  }).filter((run) => run.rows.length);
}

export function Experiment({ ids }) {
  const { version } = useApp();
  const { value, error } = useLoaded(() => get(`jobs/${ids}`), [version], (last) => (last?.jobs.some(({ job }) => isUnfinished(job)) ? 1000 : 5000));
  const views = value?.jobs ?? [], runs = useLiveRows(views);
  return html`
    <${TopBar} title=${views.length === 1 ? titleOf(views[0].job) : "Experiment"}><${Back} /><//>
    <div class="scroller">
      <div class="page">
        ${error && html`<${Problem}>${error.message}<//>`}
        ${value?.report && html`<section class="card"><${Markdown} text=${value.report} /></section>`}
        ${runs.length > 0 && html`<section class="card"><${Curves} runs=${runs} /></section>`}
        ${value?.has_picture && html`
          <section class="card"><img class="picture" alt="Plots of what the runs measured"
            src=${address(`jobs/${views.filter(({ job }) => job.state === "succeeded").map(({ job }) => job.id)}/picture`)} /></section>`}
        ${views.map((view) => html`<${JobCard} key=${view.job.id} ...${view} isAlone=${views.length === 1} />`)}
      </div>
    </div>`;
}

function JobCard({ job, label, log, isAlone }) {
  const { act } = useApp();
  const forget = useForget();
  const action = (verb, text) => html`<button class="button small" onClick=${() => act(() => post(`jobs/${job.id}/${verb}`))}>${text}</button>`;
  const remove = async () => (await forget({ title: "Delete this job?", verb: "Delete", path: `forget/${job.id}` })) && (location.hash = "#/jobs");
  const facts = (values) => Object.entries(values).filter(([, value]) => value !== null).map(([name, value]) => html`<div><dt>${name}</dt><dd>${figure(value)}</dd></div>`);
  return html`
    <section class="card job">
      <header>
        <div class="titles"><h2>${label || `Job ${job.id}`}</h2><p>${moment(job.created)} · ran ${duration(job.seconds)}</p></div>
        <${StateBadge} job=${job} />
        ${isUnfinished(job) ? action("cancel", "Cancel") : job.state !== "succeeded" && action("resume", "Resume")}
        ${job.result.log && html`<a class="button small primary" href="#/evals/${job.id}">Open the report</a>`}
        <${IconButton} icon="trash" label="Delete job ${job.id}" onClick=${remove} />
      </header>
      ${job.state === "running" && job.progress && html`<${Progress} progress=${job.progress} />`}
      ${job.error && html`<${Problem}>${job.error}<//>`}
      ${["running", "succeeded"].includes(job.state) && html`<dl class="metrics">${facts(job.metrics)}</dl>`}
      <details class="working" open=${isAlone}><summary><${Icon} name="chevron-right" />Log</summary><${Log} lines=${log} /></details>
      <details class="working"><summary><${Icon} name="chevron-right" />Settings</summary><dl class="settings">${facts({ ...job.spec, checkpoint: job.checkpoint })}</dl></details>
    </section>`;
}

function Log({ lines }) {
  const log = useRef();
  useLayoutEffect(() => {
    if (document.activeElement !== log.current) log.current.scrollTop = log.current.scrollHeight;
  }, [lines.at(-1)]);
  return html`<pre class="log" tabindex="0" ref=${log}>${lines.join("\n") || "Nothing has been logged yet."}</pre>`;
}

export function EvalReport({ name }) {
  return html`
    <${TopBar} title="Eval report"><${Back} /><//>
    <iframe class="report" title="The eval's report" sandbox="" src=${address(`evals/${name}`)} />`;
}
