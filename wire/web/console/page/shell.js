import { activityScreen } from './activity.js'
import { actorsScreen } from './actors.js'
import { listDatabases } from './lib/catalog.js'
import { h, patch } from './lib/dom.js'
import { Poller } from './lib/poller.js'
import { tabStore } from './lib/store.js'
import { hideTip } from './lib/tooltip.js'
import { button, inlineField, setOptions } from './lib/widgets.js'
import { acceptDrops } from './load/drop.js'
import { loadScreen } from './load/screen.js'
import { metricsScreen } from './metrics.js'
import { nodesScreen } from './nodes.js'
import { signOut } from './signin.js'
import { sqlScreen } from './sql/screen.js'
import { storageScreen } from './storage/screen.js'

/** @import { Connection, Health } from './lib/connection.js' */

/**
 * What the screens share.
 * @typedef {object} App
 * @property {Connection} connection It is replaced when another database is picked.
 * @property {() => void} refresh Reads the visible screen's data now.
 * @property {() => void} noteChange Tells that databases or tables may have come or gone.
 * @property {(sql: string) => void} query Runs a statement on the SQL screen.
 */

/**
 * @typedef {object} Screen
 * @property {HTMLElement} element
 * @property {() => Promise<void>} refresh Reads and draws what the screen shows, or why it cannot.
 * @property {number} [everyMs] The pause between refreshes, if the screen is live.
 * @property {(argument: string) => void} [open] Takes what follows the screen's name in the address.
 */

const retryMs = 2000

/** @param {Connection} connection */
export function showShell(connection) {
  const databases = h('select', { 'aria-label': 'Database', onchange: pickDatabase, onfocus: readDatabases })
  const banner = h('div', { class: 'banner', role: 'alert' })
  const nav = h('nav', { 'aria-label': 'Screens' })
  const main = h('main')
  const poller = new Poller(() => current.refresh(), pauseMs)

  /** @type {App} */
  const app = {
    connection,
    refresh: () => poller.now(),
    noteChange() {
      readDatabases()
      poller.now()
    },
    query(statement) {
      go('sql')
      sql.run(statement)
    },
  }
  const sql = sqlScreen(app)
  const load = loadScreen(app)
  /** @type {Map<string, Screen>} */
  const screens = new Map(Object.entries({
    SQL: sql, Load: load, Storage: storageScreen(app), Activity: activityScreen(app), Metrics: metricsScreen(app), Actors: actorsScreen(app),
    Nodes: nodesScreen(app),
  }))
  /** @type {Screen} */
  let current = sql
  /** @type {Health} */
  let health = 'well'

  function pauseMs() {
    // Each refused try would be a line in the server's log.
    if (health === 'refused') return undefined
    return health === 'unreachable' ? retryMs : current.everyMs
  }

  /** @param {Health} news */
  function showHealth(news) {
    if (news === health) return
    health = news
    main.classList.toggle('stale', health !== 'well')
    banner.replaceChildren()
    if (health === 'unreachable') {
      banner.append('The server cannot be reached, so what you see may be out of date. Trying again…')
      poller.now()
    } else if (health === 'refused') {
      banner.append('The server no longer accepts this user and password.', button('Sign in again', signOut))
    }
  }

  async function readDatabases() {
    const { database } = app.connection
    const names = await listDatabases(app.connection).catch(() => [...databases.options].map((option) => option.value))
    setOptions(databases, [...new Set([...names, database])].map((name) => [name, name]), app.connection.database)
  }

  function pickDatabase() {
    app.connection = app.connection.to(databases.value)
    tabStore.set('database', databases.value)
    poller.now()
  }

  /** @param {string} name */
  function go(name) {
    history.pushState(null, '', `#${name}`)
    route()
  }

  function route() {
    const [wanted, argument] = location.hash.slice(1).split('/')
    const [title, screen] = [...screens].find(([name]) => name.toLowerCase() === wanted) ?? ['SQL', sql]
    current = screen
    document.title = `${title} · Troupe`
    patch(nav, [...screens.keys()].map((name) => h('a', { href: `#${name.toLowerCase()}`, 'aria-current': name === title && 'page' }, name)))
    for (const other of screens.values()) other.element.hidden = other !== screen
    hideTip()
    current.open?.(argument ?? '')
    poller.now()
  }

  main.append(...[...screens.values()].map((screen) => screen.element))
  document.body.replaceChildren(
    h('header', { class: 'top' },
      h('span', { class: 'brand' }, h('img', { src: 'console/icon.svg', alt: '' }), h('span', {}, 'Troupe')),
      nav,
      h('div', { class: 'account' },
        inlineField('Database', databases),
        h('span', { class: 'inline' }, h('span', {}, 'User'), h('b', { class: 'user' }, connection.user)),
        button('Sign out', signOut, { class: 'quiet' }))),
    banner, main)
  connection.onHealth = showHealth
  acceptDrops((files) => {
    go('load')
    load.take(files)
  })
  addEventListener('hashchange', route)
  setOptions(databases, [[connection.database, connection.database]])
  readDatabases()
  route()
  if (current === sql) sql.focus()
}
