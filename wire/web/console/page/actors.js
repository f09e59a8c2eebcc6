import { h } from './lib/dom.js'
import { count } from './lib/format.js'
import { button, figure, fillLive, heading } from './lib/widgets.js'

/**
 * Its peers are the actors of its parent and kind, itself among them.
 * @typedef {{path: string, parent: string | null, kind: string, mailbox: number, restarts: number, peers: number,
 *   all_actors: number, all_mail: number, all_restarts: number, is_superuser: boolean}} Actor
 */

const firstPeers = 5
const mostPeers = 200

const duties = new Map(Object.entries({
  root: 'Starts the others, and restarts any that panics',
  publisher: 'Puts commits in order, and makes them durable',
  tablets: 'Starts a tablet when it is needed, and stops it when idle',
  tablet: 'Owns one tablet’s rowsets',
  compactor: 'Merges rowsets',
  janitor: 'Removes files that nobody needs',
  refresher: 'Refreshes materialized views',
  subscribers: 'Keeps a subscriber for each subscription that runs',
  subscriber: 'Mirrors a PostgreSQL database',
  cluster: 'Agrees with the other nodes, and carries messages to them',
  clerk: 'Tells other nodes of this one’s loads and builds',
  planner: 'Runs one connection’s statements',
  loader: 'Turns one write’s rows into files',
}))

/** @param {import('./shell.js').App} app @returns {import('./shell.js').Screen} */
export function actorsScreen(app) {
  let shownPeers = firstPeers
  const body = h('div', { class: 'stack' })

  function toggle() {
    shownPeers = shownPeers === firstPeers ? mostPeers : firstPeers
    app.refresh()
  }

  async function draw() {
    /** @type {Actor[]} */
    const actors = await app.connection.rows(`
      SELECT *, current_setting('is_superuser') = 'on' AS is_superuser FROM (
        SELECT *, row_number() OVER (PARTITION BY parent, kind ORDER BY mailbox DESC, restarts DESC, length(path), path) AS place,
          count(*) OVER (PARTITION BY parent, kind) AS peers,
          count(*) OVER () AS all_actors, sum(mailbox) OVER () AS all_mail, sum(restarts) OVER () AS all_restarts
        FROM sys.actors) AS ranked
      WHERE place <= $1 ORDER BY kind = 'planner', kind = 'tablets', kind, length(path), path`, [shownPeers])
    const children = Map.groupBy(actors, (actor) => actor.parent)

    /** @param {string | null} parent @returns {HTMLElement[]} */
    function branches(parent) {
      return [...Map.groupBy(children.get(parent) ?? [], (actor) => actor.kind)].flatMap(([kind, peers]) => {
        const items = peers.map((actor, i) => h('li', { 'data-key': actor.path }, row(actor, i === 0), children.has(actor.path) && h('ul', {}, branches(actor.path))))
        const others = peers[0].peers - peers.length
        if (peers[0].peers <= firstPeers) return items
        return [...items, h('li', { 'data-key': `more ${kind}` }, h('div', { class: 'node muted' },
          h('span', { class: 'about' }, others > 0 && `${count(others)} more, none with a fuller mailbox`),
          button(shownPeers === firstPeers ? 'Show more' : 'Show fewer', toggle, { class: 'small' })))]
      })
    }

    const [{ all_actors: total, all_mail: mail, all_restarts: restarts, is_superuser: isSuperuser }] = actors
    return [
      h('div', { class: 'figures' }, figure('Actors', count(total), isSuperuser ? 'alive now' : 'only a superuser sees tablets'),
        figure('Messages waiting', count(mail), 'in all mailboxes'), figure('Restarts', count(restarts), 'each after a panic')),
      h('section', { class: 'card actors', 'aria-label': 'Actor tree' }, h('ul', { class: 'tree' }, branches(null))),
    ]
  }

  return {
    element: h('div', { class: 'page narrow' },
      heading('Actors', 'Actors do the server’s work, one message at a time. One whose mailbox stays full is holding others up.'), body),
    everyMs: 1000,
    refresh: () => fillLive(body, draw),
  }
}

/** @param {Actor} actor @param {boolean} isFirstOfKind */
function row({ path, kind, mailbox, restarts }, isFirstOfKind) {
  const number = /\/[a-z]+(\d+)[^/]*$/.exec(path)?.[1]
  return h('div', { class: 'node' },
    h('div', { class: 'about', title: path }, h('strong', {}, number ? `${kind} ${number}` : kind), isFirstOfKind && h('span', { class: 'muted' }, duties.get(kind))),
    h('span', { class: mailbox > 0 ? 'measure busy' : 'measure' }, h('b', {}, count(mailbox)), h('small', {}, 'waiting')),
    h('span', { class: restarts > 0 ? 'measure hurt' : 'measure' }, h('b', {}, count(restarts)), h('small', {}, restarts === 1 ? 'restart' : 'restarts')))
}
