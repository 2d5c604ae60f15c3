// Shows the page that the address names, and keeps it fresh.

import { currentAddress } from './address.js';
import { div, h, link } from './dom.js';
import { isInUse, redraw } from './keep_place.js';
import { empty, heading, warning } from './layout.js';

/**
 * @typedef {import('./dom.js').Content} Content
 * @typedef {{id: string, query: URLSearchParams}} Visit `id` is the number in the path, if any.
 */

/**
 * @template Data
 * @typedef {object} Page
 * @property {(visit: Visit) => Promise<Data>} load
 * @property {(data: Data, visit: Visit) => Content} draw
 * @property {(data: Data) => number} [freshFor] In seconds; 0 if it will not change.
 */

/** @typedef {[pattern: RegExp, page: Page<any>]} Route */

/**
 * Only lets the type of `draw` follow from that of `load`.
 * @template Data
 * @param {Page<Data>['load']} load
 * @param {Page<Data>['draw']} draw
 * @param {Page<Data>['freshFor']} [freshFor]
 * @returns {Page<Data>}
 */
export const definePage = (load, draw, freshFor) => ({ load, draw, freshFor });

const NOWHERE = definePage(
  async () => null,
  () => [
    heading('No such page'),
    empty('The address names nothing here. ', link('#/', 'Start again')),
  ],
);

const RETRY_SECONDS = 5;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

export class Router {
  /**
   * @param {HTMLElement} main
   * @param {Route[]} routes
   */
  constructor(main, routes) {
    this.routes = routes;
    this.main = main;
    this.staleNotice = div('');
    this.view = div('view');
    main.append(this.staleNotice, this.view);
    this.path = '';
    // What is drawn: its data as JSON, and how to draw it again.
    this.drawnData = '';
    this.drawAgain = () => {};
    this.loads = 0;
    this.timer = 0;
  }

  /** Loads the page at the present address. */
  async show() {
    const { path } = currentAddress();
    const moved = path !== this.path;
    const first = this.path === '';
    this.path = path;
    this.drawnData = '';
    this.main.setAttribute('aria-busy', 'true');
    if (moved) {
      this.drawAgain = () => {};
      this.view.replaceChildren(h('p', { class: 'empty loading', role: 'status' }, 'Loading…'));
      scrollTo(0, 0);
    }
    const shown = await this.refresh();
    if (shown && moved && !first) this.view.querySelector('h1')?.focus({ preventScroll: true });
  }

  /** Forgets the page, and whatever is on its way. */
  stop() {
    clearTimeout(this.timer);
    ++this.loads;
    this.path = '';
  }

  /** Loads the page again, and redraws it if its data has changed. False if it was overtaken. */
  async refresh() {
    clearTimeout(this.timer);
    const load = ++this.loads;
    const { path, query } = currentAddress();
    const [pattern, page] = this.routes.find(([each]) => each.test(path)) ?? [/^/, NOWHERE];
    const visit = { id: pattern.exec(path)?.[1] ?? '', query };
    try {
      const data = await page.load(visit);
      if (load !== this.loads) return false;
      this.staleNotice.replaceChildren();
      this.drawAgain = () => this.draw(page.draw(data, visit));
      const json = JSON.stringify(data);
      if (json !== this.drawnData) this.drawAgain();
      this.drawnData = json;
      this.refreshAfter(page.freshFor?.(data) ?? 0);
    } catch (error) {
      if (load !== this.loads) return false;
      this.showFailure(messageOf(error));
    }
    this.main.removeAttribute('aria-busy');
    return true;
  }

  /** @param {Content} content */
  draw(content) {
    redraw(this.view, content);
    document.title = `${this.view.querySelector('h1')?.textContent} · gpufarm`;
  }

  /** @param {string} message */
  showFailure(message) {
    if (this.drawnData) {
      const notice = `What is shown may be out of date: ${message}. Trying again.`;
      if (this.staleNotice.textContent !== notice) {
        this.staleNotice.replaceChildren(warning(notice));
      }
      this.refreshAfter(RETRY_SECONDS);
      return;
    }
    this.staleNotice.replaceChildren();
    this.drawAgain = () => {};
    this.draw([
      heading('This page could not be shown'),
      div('problem', warning(message)),
      div(
        'controls',
        h('button', { type: 'button', onclick: () => this.show() }, 'Try again'),
        h('button', { type: 'button', onclick: () => history.back() }, 'Go back'),
      ),
    ]);
  }

  /** @param {number} seconds */
  refreshAfter(seconds) {
    if (seconds === 0) return;
    this.timer = setTimeout(() => {
      if (document.hidden || isInUse()) this.refreshAfter(1);
      else this.refresh();
    }, 1000 * seconds);
  }
}
