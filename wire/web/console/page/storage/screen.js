import { listRelations, quoted, shownName } from '../lib/catalog.js'
import { h, patch, show } from '../lib/dom.js'
import { bytes, count, percent } from '../lib/format.js'
import { pager } from '../lib/pager.js'
import { button, empty, figure, fillLive, heading, inlineField, menu, panel, problem, setIdle, setOptions } from '../lib/widgets.js'
import { addressOf, tableAt } from './address.js'
import { compactionListing, readCompactions } from './compactions.js'
import { Lanes, legend } from './lanes.js'
import { orders, readBlocks, tabletsInPage } from './read.js'

/** @import { Relation } from '../lib/catalog.js' */

/** @param {import('../shell.js').App} app @returns {import('../shell.js').Screen} */
export function storageScreen(app) {
  let table = { schema: '', name: '' }
  let page = 0
  let isCompacting = false
  /** What the lanes were drawn for. */
  let drawn = ''

  const picker = h('select', { onchange: pick })
  const order = menu(Object.keys(orders).map((name) => [name, name]), { 'aria-label': 'Order of tablets', onchange: () => turn(0) })
  const compactButton = button('Compact now', compact, { title: 'Merge each tablet into one rowset, without its marked rows' })
  const controls = h('div', { class: 'controls' }, inlineField('Table', picker), compactButton)
  const trouble = h('div')
  const outcome = h('div')
  const figures = h('div', { class: 'figures' })
  const lanes = new Lanes()
  const pages = pager('tablets', turn)
  const merges = h('div')
  const content = h('div', { class: 'stack', hidden: true }, outcome, figures,
    h('section', { class: 'card panel', 'aria-label': 'Tablets' },
      h('header', {}, h('div', {}, h('h2', {}, 'Tablets'), h('p', { class: 'muted' }, 'Each block is a rowset, as wide as its rows. Each write is a new version, and arrives on the right.')), order),
      lanes.element, legend(), pages.element),
    panel('Latest compactions', merges))

  function pick() {
    history.replaceState(null, '', picker.value)
    table = tableAt(picker.value.split('/')[1])
    app.refresh()
  }

  /** @param {number} wanted */
  function turn(wanted) {
    page = wanted
    app.refresh()
  }

  async function compact() {
    if (isCompacting) return
    setCompacting(true)
    show(outcome)
    await app.connection.execute(`ADMIN COMPACT TABLE ${quoted(table.schema, table.name)}`).catch((error) => show(outcome, problem(error)))
    setCompacting(false)
    app.refresh()
  }

  /** @param {boolean} value */
  function setCompacting(value) {
    isCompacting = value
    setIdle(compactButton, value)
    compactButton.textContent = value ? 'Compacting…' : 'Compact now'
  }

  /** Keeps to the table that was asked for, if there is such a one. @param {Relation[]} tables */
  function settleOn(tables) {
    table = tables.find(({ schema, name }) => schema === table.schema && name === table.name) ?? tables[0]
    setOptions(picker, tables.map((one) => [addressOf(one), shownName(one)]), addressOf(table))
    const subject = `${app.connection.database} ${addressOf(table)}`
    if (subject === drawn) return
    drawn = subject
    page = 0
    lanes.clear()
    show(outcome)
  }

  async function draw() {
    const { connection } = app
    const tables = (await listRelations(connection, 'SELECT')).filter((relation) => !relation.is_view)
    controls.hidden = tables.length === 0
    content.hidden ||= tables.length === 0
    if (tables.length === 0) return h('div', { class: 'card' }, empty('There is no table here that you may read. ', h('a', { href: '#load' }, 'Load a file'), ' to make one.'))
    settleOn(tables)
    const [shown, shownPage] = [table, page]
    const [blocks, compactions] = await Promise.all([
      readBlocks(connection, shown, /** @type {keyof typeof orders} */ (order.value), shownPage), readCompactions(connection, shown),
    ])
    if (blocks.length === 0 && shownPage > 0) turn(0)
    const { all_tablets: tablets = 0, all_rowsets: rowsets = 0, all_rows: rows = 0, all_deleted: marked = 0, all_bytes: size = 0 } = blocks.at(0) ?? {}
    patch(figures,
      figure('Tablets', count(tablets), 'parts of the table'), figure('Rowsets', count(rowsets), 'until they are merged'),
      figure('Stored rows', count(rows), `in ${bytes(size)}`), figure('Marked rows', count(marked), `${percent(marked / (rows || 1))} of those stored`))
    content.hidden = false
    lanes.draw(blocks, compactions, shown.name)
    const end = Math.min(tablets, (shownPage + 1) * tabletsInPage)
    pages.set(shownPage, end === tablets, `Tablets ${count(shownPage * tabletsInPage + 1)}–${count(end)} of ${count(tablets)}`)
    order.hidden = tablets <= tabletsInPage
    patch(merges, compactions.length > 0 ? compactionListing(compactions, false) : empty('None recently. They start by themselves as rowsets pile up.'))
    return []
  }

  return {
    element: h('div', { class: 'page' },
      heading('Storage', 'A table is cut into tablets. Writes add rowsets to them and mark old rows, and compaction clears up.', controls),
      trouble, content),
    everyMs: 1000,
    open(argument) {
      if (argument) table = tableAt(argument)
    },
    refresh: () => fillLive(trouble, draw),
  }
}
