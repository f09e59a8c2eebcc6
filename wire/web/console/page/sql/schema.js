import { listColumns, listRelations, quoted } from '../lib/catalog.js'
import { h, patch } from '../lib/dom.js'
import { count, shortType } from '../lib/format.js'
import { button, empty, fillLive } from '../lib/widgets.js'
import { needsQuotes } from './tokens.js'

/** @import { Relation } from '../lib/catalog.js' */

const mostListed = 300

/** @type {Relation[]} */
const systemViews = [
  'actors', 'builds', 'compactions', 'functions', 'indexes', 'loads', 'nodes', 'partitions', 'queries', 'recycle_bin', 'rowsets', 'samples',
  'subscription_tables', 'subscriptions', 'tablets',
].map((name) => ({ schema: 'sys', name, spelling: `sys.${name}`, is_view: true }))

/** @param {Relation} relation */
export const previewOf = (relation) => `SELECT * FROM ${relation.spelling} LIMIT 100`

/** @param {import('../shell.js').App} app @param {(text: string) => void} insert */
export function schemaBrowser(app, insert) {
  /** @type {Relation[]} */
  let relations = []
  /** @type {Map<string, HTMLDetailsElement>} */
  let entries = new Map()
  const filter = h('input', { type: 'search', placeholder: 'Find a table', 'aria-label': 'Find a table', oninput: draw })
  const trouble = h('div')
  const list = h('div')

  /** @param {Relation} relation */
  function entryOf(relation) {
    const body = h('div', { class: 'columns' })
    const summary = h('summary', { title: relation.name }, relation.name, relation.is_view && relation.schema !== 'sys' && h('small', {}, 'view'))
    const entry = h('details', { 'data-key': relation.spelling, ontoggle: () => entry.open && fillLive(body, () => describe(relation)) }, summary, body)
    return entry
  }

  /** @param {Relation} relation */
  async function describe(relation) {
    const columns = await listColumns(app.connection, relation)
    return [
      h('div', { class: 'controls' },
        button('Preview', () => app.query(previewOf(relation))),
        button('Insert name', () => insert(relation.spelling))),
      ...columns.map(({ name, type }) => button([h('span', {}, name), h('small', {}, shortType(type))],
        () => insert(needsQuotes(name) ? quoted(name) : name), { class: 'quiet column', title: 'Insert this name', 'data-key': name })),
    ]
  }

  function draw() {
    const wanted = filter.value.trim().toLowerCase()
    const found = [...relations, ...systemViews].filter(({ schema, name }) => `${schema}.${name}`.toLowerCase().includes(wanted))
    const listed = found.slice(0, mostListed)
    entries = new Map(listed.map((relation) => [relation.spelling, entries.get(relation.spelling) ?? entryOf(relation)]))
    patch(list,
      relations.length === 0 && !wanted && empty('There is no table here that you may read.'),
      listed.flatMap(({ schema, spelling }, i) => [schema !== listed[i - 1]?.schema && h('h3', { 'data-key': schema }, schema), entries.get(spelling)]),
      found.length === 0 && empty('No table has that in its name.'),
      found.length > mostListed && empty(`Type a name to find the other ${count(found.length - mostListed)}.`))
  }

  return {
    element: h('div', { class: 'schema' }, filter, trouble, list),
    async refresh() {
      await fillLive(trouble, async () => {
        relations = await listRelations(app.connection, 'SELECT')
        return []
      })
      draw()
      for (const entry of entries.values()) entry.dispatchEvent(new Event('toggle'))
      return relations
    },
  }
}
