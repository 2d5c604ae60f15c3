import { metricNames, TIME } from '../views/catalogue.js';

/**
 * What the coordinator's GetRunGrid gives, from the sheets that a report holds anyway.
 * @param {v1.CaseSheet[]} sheets
 * @param {string} metric
 * @returns {v1.RunGrid}
 */
export function gridOf(sheets, metric) {
  /** @type {v1.Device[]} */
  const devices = [];
  const placeOf = (/** @type {v1.Device} */ device) => {
    const known = devices.findIndex(({ name }) => name === device.name);
    return known >= 0 ? known : devices.push(device) - 1;
  };
  const measured = new Set(
    sheets.flatMap(({ rows }) =>
      rows
        .filter(({ readings }) => readings.some(({ value }) => value !== undefined))
        .map((row) => row.metric),
    ),
  );
  const rowOf = (/** @type {v1.CaseSheet} */ sheet) =>
    sheet.rows.find((row) => row.metric === metric);
  const rows = sheets.map((sheet) => ({
    case: sheet.case,
    cells: sheet.columns.flatMap(({ result, repeats }, column) =>
      result?.device
        ? [
            {
              device: placeOf(result.device),
              reading: rowOf(sheet)?.readings[column],
              outcome: result.measurement?.outcome ?? 'ok',
              wrong_output: result.output?.verdict === 'mismatch',
              // A sheet's repeats are ranked by time, whatever the metric.
              repeats: metric === TIME && repeats && repeats.count > 1 ? repeats : undefined,
            },
          ]
        : [],
    ),
  }));
  return {
    metric,
    metrics: metricNames().filter((name) => measured.has(name)),
    devices,
    rows,
    unlike: sheets.some((sheet) => rowOf(sheet)?.unlike),
    truncated: false,
  };
}
