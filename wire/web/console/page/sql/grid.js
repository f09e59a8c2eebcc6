import { h, show } from '../lib/dom.js'
import { clipped, count, counted, isNumberType, shortType } from '../lib/format.js'
import { pager } from '../lib/pager.js'
import { ask, button, empty } from '../lib/widgets.js'

/** @import { Column } from '../lib/connection.js' */
/** @import { Result, Row } from './result.js' */

// These bound what a page lays out, however wide the rows and long the values.
const mostRowsInPage = 100
const mostCellsInPage = 5000
const longestCell = 100
const longestLoneCell = 4000
const longestOpenedCell = 100_000

/** @param {Column[]} columns @param {Row[]} rows @param {number} [skipped] The rows before these. @param {boolean} [isLone] */
export function rowTable(columns, rows, skipped = 0, isLone = false) {
  const styles = columns.map(({ type }) => isNumberType(type) && 'number')
  return h('table', { class: 'grid' },
    h('thead', {}, h('tr', {}, h('td'),
      columns.map(({ name, type }, i) => h('th', { scope: 'col', class: styles[i] }, name, h('small', {}, shortType(type)))), h('td'))),
    h('tbody', {}, rows.map((row, n) => h('tr', {}, h('th', { scope: 'row' }, count(skipped + n + 1)),
      row.map((value, i) => h('td', { class: styles[i] }, cell(columns[i].name, value, isLone))), h('td', { role: 'presentation' })))))
}

/** A lone row, such as a table's definition, has room for its lines. @param {string} name @param {string | null} value @param {boolean} isLone */
function cell(name, value, isLone) {
  if (value === null) return h('span', { class: 'null' }, 'NULL')
  const start = clipped(value, isLone && value.slice(0, longestLoneCell).includes('\n') ? longestLoneCell : longestCell)
  const shown = isLone ? start : start.replace(/\r?\n/g, '↵')
  return shown === value ? value : [shown, button('Open', () => openValue(name, value), { class: 'small', 'aria-label': `Open this value of ${name}` })]
}

/** @param {string} name @param {string} value */
function openValue(name, value) {
  ask(name, h('div', {},
    h('pre', { tabindex: 0 }, clipped(value, longestOpenedCell)),
    value.length > longestOpenedCell && h('p', { class: 'muted' }, `These are the first ${count(longestOpenedCell)} of ${counted(value.length, 'character')}. The CSV has them all.`),
  ), ['Close'])
}

/** Shows a result page by page. @param {Result} result */
export function grid(result) {
  const pageRows = Math.max(1, Math.min(mostRowsInPage, Math.floor(mostCellsInPage / result.columns.length)))
  let page = 0
  let drawn = ''
  const body = h('div', { class: 'scroller', tabindex: 0, role: 'region', 'aria-label': 'Rows' })
  const pages = pager('rows', (wanted) => {
    page = wanted
    result.want((page + 1) * pageRows)
    update()
  })

  function update() {
    const start = page * pageRows
    const rows = result.rows.slice(start, start + pageRows)
    const end = start + rows.length
    const isLast = end >= result.rows.length && (!result.isOpen || result.isFull || rows.length < pageRows)
    const rest = isLast && result.count > end ? '. The CSV has the rest.' : ''
    pages.set(page, isLast, rows.length > 0 ? `Rows ${count(start + 1)}–${count(end)}${rest}` : '')
    const content = `${start} ${end} ${end === start && result.isOpen}`
    if (content === drawn) return
    if (!drawn.startsWith(`${start} `)) body.scrollTop = 0
    drawn = content
    show(body, rowTable(result.columns, rows, start, result.count === 1), end === start && empty(result.isOpen ? 'Waiting for rows…' : 'No rows.'))
  }

  return { element: h('div', { class: 'view' }, body, pages.element), update }
}
