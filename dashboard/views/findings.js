import { kernelAddress } from '../ui/address.js';
import { div, dotted, h, link, span } from '../ui/dom.js';
import { plural, words } from '../ui/format.js';
import { badge } from '../ui/layout.js';

/** @type {Record<v1.Finding.Kind, import('../ui/layout.js').Tone>} */
const FINDING_TONES = {
  anomaly: 'bad',
  model_gap: 'warn',
  expected: 'good',
  advice: 'quiet',
  unspecified: 'quiet',
};

const MOST_DEVICES_NAMED = 4;

/** @param {string[]} names */
export function someDevices(names) {
  return names.length > MOST_DEVICES_NAMED ? plural(names.length, 'device') : names.join(', ');
}

/**
 * @param {string[]} lines
 * @param {string} nextStep
 */
export function evidence(lines, nextStep) {
  return [
    lines.length > 0 &&
      h(
        'ul',
        { class: 'evidence' },
        lines.map((line) => h('li', {}, line)),
      ),
    nextStep && h('p', {}, h('strong', {}, 'Next: '), nextStep),
  ];
}

/**
 * Anomalies come unfolded.
 * @param {v1.Finding[]} findings
 * @param {{runPath?: string, unfolded?: boolean}} options With a path, each links to its kernel.
 */
export function findingList(findings, { runPath, unfolded }) {
  return div(
    'findings',
    findings.map((finding) => {
      const { kind, cause, kernel, cases, devices, confidence } = finding;
      // Its evidence starts with the case that speaks for the rest.
      const label = cases.find((each) => finding.evidence[0] === `case: ${each}`) ?? cases[0];
      return h(
        'details',
        { open: unfolded || kind === 'anomaly' },
        h(
          'summary',
          {},
          badge(FINDING_TONES[kind], words(kind)),
          span('', runPath && [h('strong', {}, kernel), ' '], finding.summary),
        ),
        div(
          'body',
          evidence(finding.evidence, finding.next_step),
          div(
            'muted',
            dotted(
              words(cause),
              `${confidence} confidence`,
              someDevices(devices),
              runPath && kernel &&
                link(kernelAddress(runPath, { kernel, label }), 'Open the kernel'),
            ),
          ),
        ),
      );
    }),
  );
}
