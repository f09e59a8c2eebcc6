import { liveApplication } from './lib/connection.js'
import { h, show } from './lib/dom.js'
import { bytes, count, counted, duration, moment, oneLine } from './lib/format.js'
import { ask, button, empty, fillLive, heading, listing, panel, problem, stateOf, switcher } from './lib/widgets.js'
import { tableLink } from './storage/address.js'
import { compactionListing, readCompactions } from './storage/compactions.js'
import { subscriptionPanels } from './subscriptions.js'

/** @import { Field } from './lib/widgets.js' */

/**
 * @typedef {{id: number, pid: number, user_name: string, database_name: string, application_name: string | null, state: string, query: string, started_ms: number,
 *   duration_ms: number, rows: number | null, scanned_rows: number | null, progress: number | null, error: string | null}} Query
 * @typedef {{id: number, kind: string, label: string | null, schema_name: string, table_name: string, user_name: string, state: string, started_ms: number,
 *   seconds: number | null, bytes: number | null, loaded_rows: number | null, lag: number | null, progress: number | null, error: string | null}} Load
 * @typedef {{id: number, kind: string, database_name: string, schema_name: string, table_name: string, index_name: string, tablets: number,
 *   converted_tablets: number, converted_rows: number}} Build
 */

const recentOrders = {
  Latest: `state <> 'running' ORDER BY id DESC`,
  Slowest: `state <> 'running' ORDER BY duration_ms DESC, id`,
  Failed: `state = 'failed' ORDER BY id DESC`,
}
const loadKinds = new Map([['copy', 'COPY'], ['stream', 'Stream Load'], ['routine', 'Kafka']])
const startedMs = 'extract(epoch FROM started) * 1000 AS started_ms'

/** @param {Query} query */
function statementOf({ query, user_name: user, database_name: database, application_name: application }) {
  const about = h('div', {}, h('pre', { tabindex: 0 }, query),
    h('p', { class: 'muted' }, `Run by ${user} in ${database}${application ? `, from ${application}` : ''}.`))
  return button(h('code', {}, oneLine(query, 160)), () => ask('Statement', about, ['Close']), { class: 'quiet statement' })
}

/** @type {Field<Query>[]} */
const queryFields = [
  ['Statement', statementOf, 'wide'],
  ['User', (q) => q.user_name],
  ['State', (q) => stateOf(q.state, q.progress, q.error)],
  ['Rows', (q) => count(q.rows ?? 0), 'number'],
  ['Scanned', (q) => count(q.scanned_rows ?? 0), 'number'],
  ['Started', (q) => moment(q.started_ms), 'number'],
  ['Time', (q) => duration(q.duration_ms), 'number'],
]

/** @type {Field<Load>[]} */
const loadFields = [
  ['Table', (l) => tableLink(l.schema_name, l.table_name)],
  ['Kind', (l) => `${loadKinds.get(l.kind) ?? l.kind}${l.kind === 'routine' ? ` job ${l.label}` : ''}`],
  ['User', (l) => l.user_name],
  ['State', (l) => [stateOf(l.state.toLowerCase(), l.progress, l.error), l.lag !== null && h('small', {}, ` ${counted(l.lag, 'record')} behind`)].flat()],
  ['Rows', (l) => count(l.loaded_rows ?? 0), 'number'],
  ['Input', (l) => bytes(l.bytes ?? 0), 'number'],
  ['Started', (l) => moment(l.started_ms), 'number'],
  ['Time', (l) => l.seconds !== null && duration(1000 * l.seconds), 'number'],
]

/** @type {Field<Build>[]} */
const buildFields = [
  ['Table', (b) => `${b.database_name}.${b.schema_name}.${b.table_name}`],
  ['Kind', (b) => `${b.kind} ${b.index_name}`],
  ['State', (b) => stateOf('running', b.tablets > 0 ? b.converted_tablets / b.tablets : null, null)],
  ['Rows', (b) => count(b.converted_rows), 'number'],
]

/** @param {import('./shell.js').App} app @returns {import('./shell.js').Screen} */
export function activityScreen(app) {
  /** @type {keyof typeof recentOrders} */
  let order = 'Latest'
  const [running, outcome, loads, compactions, builds, recent] = Array.from({ length: 6 }, () => h('div'))
  const buildPanel = panel('Rollups and rewrites being built', builds)
  buildPanel.hidden = true
  const subscriptions = subscriptionPanels(app)

  /** @param {string} choice @returns {Promise<Query[]>} */
  const readQueries = (choice) =>
    app.connection.rows(`SELECT *, ${startedMs} FROM sys.queries WHERE application_name IS DISTINCT FROM $1 AND ${choice}`, [liveApplication])

  /** By now the connection may be on to another statement, and another node have the same id, so it takes both to name this one. @param {Query} query */
  async function cancel({ id, pid }) {
    show(outcome)
    await app.connection.read(`SELECT pg_cancel_backend(pid) FROM sys.queries WHERE id = $1 AND pid = $2 AND state = 'running'`, [id, pid])
      .catch((error) => show(outcome, problem(error)))
    app.refresh()
  }

  async function drawRunning() {
    const queries = await readQueries(`state = 'running' ORDER BY id LIMIT 100`)
    if (queries.length === 0) return empty('No statement is running.')
    return listing([...queryFields, ['Action', (q) => button('Cancel', () => cancel(q), { class: 'small' })]], queries, (q) => q.id)
  }

  async function drawRecent() {
    const queries = await readQueries(`${recentOrders[order]} LIMIT 15`)
    return queries.length > 0 ? listing(queryFields, queries, (q) => q.id) : empty('None recently.')
  }

  async function drawLoads() {
    /** @type {Load[]} */
    const rows = await app.connection.rows(`
      SELECT *, ${startedMs} FROM sys.loads ORDER BY kind <> 'routine' AND state <> 'running', started DESC, id LIMIT 10`)
    return rows.length > 0 ? listing(loadFields, rows, (l) => `${l.kind} ${l.id}`) : empty('No recent load in this database.')
  }

  async function drawCompactions() {
    const rows = await readCompactions(app.connection)
    return rows.length > 0 ? compactionListing(rows, true) : empty('No recent compaction in this database.')
  }

  async function drawBuilds() {
    /** @type {Build[]} */
    const rows = await app.connection.rows('SELECT * FROM sys.builds WHERE ended IS NULL ORDER BY id')
    buildPanel.hidden = rows.length === 0
    return listing(buildFields, rows, (b) => b.id)
  }

  return {
    element: h('div', { class: 'page' },
      heading('Activity', 'What the server is doing, and has just done. A superuser sees everyone’s work, and other roles their own.'),
      subscriptions.element, panel('Running now', outcome, running), buildPanel, panel('Loads', loads), panel('Compactions', compactions),
      h('section', { class: 'card panel', 'aria-label': 'Recent statements' },
        h('header', {}, h('h2', {}, 'Recent statements'), switcher('Order', ['Latest', 'Slowest', 'Failed'], order, (picked) => {
          order = picked
          app.refresh()
        })), recent)),
    everyMs: 1000,
    // One at a time, they take one of the role's connections.
    async refresh() {
      await subscriptions.refresh()
      await fillLive(running, drawRunning)
      await fillLive(builds, drawBuilds)
      await fillLive(loads, drawLoads)
      await fillLive(compactions, drawCompactions)
      await fillLive(recent, drawRecent)
    },
  }
}
