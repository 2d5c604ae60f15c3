// Controls. Those that take a `name` and no `value` show and set that parameter of the address.

import { amended, currentAddress, go } from './address.js';
import { div, h, link, muted, span } from './dom.js';
import { count } from './format.js';

/**
 * @typedef {import('./dom.js').Content} Content
 * @typedef {string | [value: string, text: string]} Choice
 */

// The parameters that only mean something while all others stay as they are.
const PLACES_IN_A_LIST = ['page', 'from'];

/**
 * @param {Content} label
 * @param {Content[]} control
 */
export const field = (label, ...control) =>
  h('label', { class: 'field' }, span('', label), ...control);

/**
 * @param {string} name
 * @param {Choice[]} choices
 * @param {string} chosen
 */
export function select(name, choices, chosen = '') {
  return h(
    'select',
    { name },
    choices.map((choice) => {
      const [value, text] = typeof choice === 'string' ? [choice, choice] : choice;
      return h('option', { value, selected: value === chosen }, text);
    }),
  );
}

/**
 * @param {string} name
 * @param {string} value
 * @param {string[]} resets Parameters that the new value outdates.
 */
function setParameter(name, value, resets = []) {
  const outdated = [...PLACES_IN_A_LIST, ...resets];
  const dropped = Object.fromEntries(outdated.map((each) => [each, undefined]));
  go(amended({ ...dropped, [name]: value || undefined }));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Choice[]} choices
 * @param {{chosen?: string, resets?: string[]}} options
 */
export function picker(label, name, choices, { chosen, resets } = {}) {
  const value = chosen ?? currentAddress().query.get(name) ?? '';
  const listed = choices.some((each) => (typeof each === 'string' ? each : each[0]) === value);
  const control = select(name, listed || !value ? choices : [value, ...choices], value);
  control.addEventListener('change', () => setParameter(name, control.value, resets));
  return field(label, control);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} placeholder
 */
export function textFilter(label, name, placeholder = '') {
  const value = currentAddress().query.get(name) ?? '';
  const control = h('input', { type: 'search', name, value, placeholder, spellcheck: 'false' });
  control.addEventListener('change', () => setParameter(name, control.value.trim()));
  return field(label, control);
}

/**
 * @param {Content} label
 * @param {import('./dom.js').Attributes} attributes
 */
export function checkbox(label, attributes) {
  return h('label', { class: 'check' }, h('input', { type: 'checkbox', ...attributes }), label);
}

/**
 * @param {string} label
 * @param {string} name
 */
export function toggle(label, name) {
  const checked = currentAddress().query.has(name);
  return checkbox(label, { name, checked, onchange: () => setParameter(name, checked ? '' : '1') });
}

/**
 * For a list that the coordinator pages.
 * @param {string} nextToken
 * @param {string} nextText
 */
export function pageLinks(nextToken, nextText = 'Next page') {
  const later = currentAddress().query.has('page');
  return (
    (later || nextToken !== '') &&
    div(
      'paging',
      later && link(amended({ page: undefined }), 'First page'),
      nextToken && link(amended({ page: nextToken }), nextText),
    )
  );
}

/**
 * For a list that is all here.
 * @template Item
 * @param {Item[]} items
 * @param {number} size
 */
export function onePage(items, size) {
  const pages = Math.ceil(items.length / size);
  const asked = Math.floor(Number(currentAddress().query.get('page'))) || 1;
  const page = Math.max(1, Math.min(asked, pages));
  const shown = items.slice((page - 1) * size, page * size);
  const first = (page - 1) * size + 1;
  const links =
    pages > 1 &&
    div(
      'paging',
      muted(`${count(first)} to ${count(first + shown.length - 1)} of ${count(items.length)}`),
      page > 1 && link(amended({ page: page - 1 }), 'Previous'),
      page < pages && link(amended({ page: page + 1 }), 'Next'),
    );
  return { shown, links };
}
