import { code, div, dotted, link, muted } from '../ui/dom.js';
import { count, plural, shortCommit } from '../ui/format.js';
import { badge, bar, tag, when } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { originTag } from './devices.js';

/** @type {Record<v1.Progress.State, import('../ui/layout.js').Tone>} */
const STATE_TONES = {
  unspecified: 'quiet',
  queued: 'quiet',
  running: 'busy',
  analysing: 'busy',
  done: 'good',
  failed: 'bad',
  cancelled: 'quiet',
};

/** @param {v1.Progress.State} state */
export const stateBadge = (state) => badge(STATE_TONES[state], state);

/** @param {v1.Run} run */
export const isUnderWay = ({ state }) => ['queued', 'running', 'analysing'].includes(state);

/** @param {v1.Run} run */
export const runTitle = ({ id, suite }) => `Run ${id}${suite && `: ${suite}`}`;

/**
 * @param {v1.Run} run
 * @param {'cases' | 'cases_done' | 'cases_failed'} tally
 */
export const overJobs = (run, tally) => run.jobs.reduce((sum, job) => sum + job[tally], 0);

/** @param {v1.Provenance | undefined} provenance */
function codeText(provenance) {
  const { branch, commit } = provenance ?? {};
  return Boolean(branch || commit) && dotted(branch, commit && code(shortCommit(commit)));
}

/**
 * Marks a run that the farm started itself, to confirm or bisect another.
 * @param {v1.Provenance | undefined} provenance
 */
function rerunTag(provenance) {
  const { purpose, for_run: run } = provenance?.labels ?? {};
  return Boolean(purpose && run) && tag(`${purpose} for ${run}`);
}

/** @param {v1.Run} run */
export function runFacts(run) {
  return dotted(
    when(run.created_at),
    `by ${run.submitter}`,
    originTag(run.origin),
    codeText(run.provenance),
    ...Object.entries(run.provenance?.labels ?? {}).map(([key, value]) => `${key}=${value}`),
  );
}

/**
 * @param {number} done
 * @param {number} all
 */
export function progress(done, all) {
  return div('progress', `${count(done)} of ${count(all)}`, done < all && bar(done / all));
}

/** @param {v1.Run} run */
function runProblems(run) {
  const failed = overJobs(run, 'cases_failed');
  return div(
    'controls',
    run.anomalies > 0 && badge('bad', plural(run.anomalies, 'anomaly', 'anomalies')),
    failed > 0 && badge('bad', `${plural(failed, 'case')} failed`),
  );
}

/** @param {v1.Run[]} runs */
export function runTable(runs) {
  return table('Runs', runs, [
    ['Run', ({ id }) => link(`#/runs/${id}`, id), 'number'],
    [
      'Suite',
      ({ id, suite, origin, provenance }) => [
        link(`#/runs/${id}`, suite || muted('no suite')),
        ' ',
        originTag(origin),
        rerunTag(provenance),
      ],
    ],
    ['State', ({ state }) => stateBadge(state)],
    ['Cases', (run) => progress(overJobs(run, 'cases_done'), overJobs(run, 'cases'))],
    [
      'Devices',
      ({ jobs }) => (jobs.length === 1 ? jobs[0].model : plural(jobs.length, 'device')),
      'tight',
    ],
    ['Problems', runProblems],
    ['Code', ({ provenance }) => codeText(provenance), 'tight'],
    ['By', ({ submitter }) => submitter, 'tight'],
    ['Submitted', (run) => when(run.created_at), 'tight'],
  ]);
}

/** @param {v1.Run} run */
export function jobTable({ jobs }) {
  return table('Jobs', jobs, [
    ['Device', ({ model, device }) => [model, ' ', muted(device.replace(`/${model}`, ''))]],
    ['State', ({ state }) => stateBadge(state)],
    ['Cases', (job) => progress(job.cases_done, job.cases)],
    [
      '',
      (job) =>
        dotted(
          job.waits_for,
          job.error,
          job.cases_failed > 0 && badge('bad', `${plural(job.cases_failed, 'case')} failed`),
          job.attempts > 1 && `attempt ${job.attempts}`,
        ),
      'wide',
    ],
  ]);
}
