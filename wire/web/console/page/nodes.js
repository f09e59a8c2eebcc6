import { anyStaleness } from './lib/connection.js'
import { h } from './lib/dom.js'
import { count, counted, moment } from './lib/format.js'
import { empty, figure, fillLive, heading, listing, panel } from './lib/widgets.js'

/**
 * @typedef {{node: string, role: string, alive: boolean, leaving: boolean, is_self: boolean, tablet_groups: number | null,
 *   behind: number | null, heard_ms: number}} Member
 */

/** @param {Member} member */
function stateOf({ alive, leaving }) {
  const [state, word] = !alive ? ['failed', 'not heard'] : leaving ? ['paused', 'leaving'] : ['done', 'alive']
  return h('span', { class: 'status', 'data-state': state }, word)
}

/** @type {import('./lib/widgets.js').Field<Member>[]} */
const fields = [
  ['Node', (m) => [h('code', {}, m.node), m.is_self && h('small', { class: 'muted' }, ' this one')], 'wide'],
  ['Role', (m) => m.role],
  ['State', stateOf],
  ['Tablet groups', (m) => count(m.tablet_groups ?? 0), 'number'],
  ['Records behind', (m) => m.behind !== null && count(m.behind), 'number'],
  ['Last heard', (m) => moment(m.heard_ms), 'number'],
]

/** @param {import('./shell.js').App} app @returns {import('./shell.js').Screen} */
export function nodesScreen(app) {
  const body = h('div', { class: 'stack' })

  async function draw() {
    /** @type {Member[]} */
    const members = await app.connection.rows(`
      SELECT *, max(applied) OVER () - applied AS behind, extract(epoch FROM last_heard) * 1000 AS heard_ms FROM sys.nodes ORDER BY node`, [], anyStaleness)
    if (members[0].tablet_groups === null) {
      return panel('One node', empty('This server runs alone. Start it with --store and --cluster, and others can join it.'))
    }
    const alive = members.filter((m) => m.alive)
    const voters = members.filter((m) => m.role !== 'observer')
    const spare = voters.filter((m) => m.alive).length - Math.floor(voters.length / 2) - 1
    return [
      h('div', { class: 'figures' },
        figure('Nodes alive', `${count(alive.length)} of ${count(members.length)}`, `with ${counted(voters.length, 'voter')} in all`),
        figure('Leader', alive.find((m) => m.role === 'leader' && spare >= 0)?.node ?? 'None', 'orders the commits'),
        spare < 0 ? figure('Majority', 'Lost', 'writes are refused') : figure('Voters to spare', count(spare), 'before writes stop')),
      panel('Members', listing(fields, members, (m) => m.node)),
    ]
  }

  return {
    element: h('div', { class: 'page narrow' },
      heading('Nodes', 'The cluster as this node sees it. Any node takes any statement, and each owns some of the tablets.'), body),
    everyMs: 1000,
    refresh: () => fillLive(body, draw),
  }
}
