import { h, show } from '../lib/dom.js'
import { moment, oneLine } from '../lib/format.js'
import { browserStore } from '../lib/store.js'
import { button, empty } from '../lib/widgets.js'
import { mayHoldPassword } from './statements.js'

/** @typedef {{sql: string, at: number}} Entry */

// Together these stay within the few megabytes that a browser stores for a site.
const mostEntries = 100
const longestEntry = 20_000

/** Keeps what one user has run, in the browser. @param {string} user @param {(sql: string) => void} recall */
export function historyList(user, recall) {
  const key = `history.${user}`
  const element = h('div', { class: 'history' })

  /** Other tabs write too. @returns {Entry[]} */
  const read = () => JSON.parse(browserStore.get(key) ?? '[]')

  /** @param {Entry[]} entries */
  function write(entries) {
    browserStore.set(key, JSON.stringify(entries))
    draw(entries)
  }

  /** @param {Entry[]} entries */
  function draw(entries) {
    show(element,
      h('ul', {}, entries.map(({ sql, at }) => h('li', {},
        button([h('code', {}, oneLine(sql, 140)), h('time', {}, moment(at))], () => recall(sql), { class: 'quiet' })))),
      empty('What you run is kept in this browser, unless it may hold a password.'),
      entries.length > 0 && button('Clear history', () => write([])))
  }

  draw(read())
  return {
    element,
    /** @param {string} sql */
    add(sql) {
      if (sql.length > longestEntry || mayHoldPassword(sql)) return
      write([{ sql, at: Date.now() }, ...read().filter((entry) => entry.sql !== sql)].slice(0, mostEntries))
    },
  }
}
