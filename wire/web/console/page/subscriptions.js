import { h } from './lib/dom.js'
import { bytes, clipped, count, counted, duration, moment } from './lib/format.js'
import { fillLive, listing, panel, progress } from './lib/widgets.js'
import { tableLink } from './storage/address.js'

/** @import { Field } from './lib/widgets.js' */

/**
 * @typedef {{name: string, state: string, source: string, tables: number, tables_copied: number, progress: number | null, lag_bytes: number | null,
 *   lag_seconds: number | null, changes: number, error: string | null, last_error: string | null, last_error_ms: number | null, remark: string | null}} Subscription
 * @typedef {{subscription: string, schema_name: string, table_name: string, state: string, reason: string | null, copied_rows: number | null,
 *   expected_rows: number | null, total: number}} Copy
 */

const shownCopies = 12
// A pause's reason ends in the way to go on, so only one that quotes a huge value is cut.
const longestReason = 2000

/** @type {Record<string, string>} */
const looks = { following: 'done', copied: 'done', copying: 'running', connecting: 'running', paused: 'paused' }

/** @param {string} state @param {string} [look] */
const status = (state, look = looks[state]) => h('span', { class: 'status', 'data-state': look }, state)

/** @param {string} text @param {string} [style] */
const note = (text, style = '') => h('p', { class: `reason ${style}` }, clipped(text, longestReason))

/** @param {Subscription} s */
function stateOf(s) {
  const when = s.last_error_ms === null ? '' : moment(s.last_error_ms)
  return [
    s.state === 'connecting' && s.error !== null ? status('retrying', 'failed') : status(s.state),
    s.progress !== null && progress(`Copy of ${s.name}`, Math.min(s.progress, 0.99)),
    s.error !== null ? note(s.error, 'obstacle') : s.last_error !== null && note(`Last error, at ${when}: ${s.last_error}`),
    s.remark !== null && note(s.remark),
  ]
}

/** @param {Subscription} s */
function lagOf({ lag_seconds: seconds, lag_bytes: size }) {
  if (seconds === null) return null
  return seconds === 0 ? 'none' : [duration(1000 * seconds), size !== null && size > 0 && h('small', { class: 'muted' }, ` · ${bytes(size)}`)]
}

/** @type {Field<Subscription>[]} */
const subscriptionFields = [
  ['Subscription', (s) => [h('b', {}, s.name), note(s.source)]],
  ['State', stateOf, 'wide'],
  ['Lag', lagOf, 'number'],
  ['Tables', (s) => (s.tables_copied < s.tables ? `${count(s.tables_copied)} of ${count(s.tables)}` : count(s.tables)), 'number'],
  ['Changes', (s) => count(s.changes), 'number'],
]

/** @param {Copy} c */
function copyStateOf(c) {
  const share = c.expected_rows ? Math.min((c.copied_rows ?? 0) / c.expected_rows, 0.99) : null
  return [status(c.state), c.state === 'copying' && progress(`Copy of ${c.table_name}`, share)]
}

/** @type {Field<Copy>[]} */
const copyFields = [
  ['Table', (c) => tableLink(c.schema_name, c.table_name)],
  ['Subscription', (c) => c.subscription],
  ['State', copyStateOf],
  ['Why', (c) => c.reason !== null && note(c.reason), 'wide'],
  ['Rows', (c) => c.copied_rows !== null && count(c.copied_rows), 'number'],
  ['Expected', (c) => c.expected_rows !== null && count(c.expected_rows), 'number'],
]

/** Makes the Activity screen's panels of subscriptions, which show only where there are some. @param {import('./shell.js').App} app */
export function subscriptionPanels(app) {
  const element = h('div', { class: 'stack subscriptions' })

  async function drawCopies() {
    /** @type {Copy[]} */
    const copies = await app.connection.rows(`
      SELECT *, count(*) OVER () AS total FROM sys.subscription_tables WHERE state IN ('copying', 'waiting', 'copied')
      ORDER BY state <> 'copying', state <> 'waiting', subscription, schema_name, table_name LIMIT ${shownCopies}`)
    if (copies.length === 0) return null
    const more = copies[0].total - copies.length
    return panel('Tables being copied', listing(copyFields, copies, (c) => JSON.stringify([c.schema_name, c.table_name])),
      more > 0 && h('p', { class: 'empty' }, `${counted(more, 'other table')} in sys.subscription_tables.`))
  }

  async function draw() {
    /** @type {Subscription[]} */
    const all = await app.connection.rows('SELECT *, extract(epoch FROM last_error_at) * 1000 AS last_error_ms FROM sys.subscriptions ORDER BY name')
    if (all.length === 0) return null
    const copies = all.some((s) => s.state === 'copying' || s.tables_copied < s.tables) && await drawCopies()
    return [panel('Subscriptions', listing(subscriptionFields, all, (s) => s.name)), copies]
  }

  return { element, refresh: () => fillLive(element, draw) }
}
