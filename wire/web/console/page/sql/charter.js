import { Chart } from '../chart/chart.js'
import { h, show } from '../lib/dom.js'
import { count, isNumberType } from '../lib/format.js'
import { empty, inlineField, menu, switcher } from '../lib/widgets.js'
import { defaultChoice, plotOf, positionsOf } from './plot.js'

// No screen has the pixels for more.
const mostChartedRows = 10_000
const mostOfferedColumns = 30

/** Shows a result as a chart, with controls for what to draw. @param {import('./result.js').Result} result */
export function charter(result) {
  const { columns } = result
  const numbers = positionsOf(columns, isNumberType)
  if (numbers.length === 0) {
    return { element: h('div', { class: 'view' }, empty('A chart needs a column of numbers, such as count(*).')), update() {} }
  }
  const choice = defaultChoice(columns, result.rows.slice(0, mostChartedRows))
  const chart = new Chart()
  const note = h('p', { class: 'muted' })
  let drawn = ''

  function update() {
    const rows = result.rows.slice(0, mostChartedRows)
    const content = JSON.stringify([choice, rows.length, result.count > rows.length])
    if (content === drawn) return
    drawn = content
    const { plot, notes } = plotOf(columns, rows, choice)
    chart.draw(plot)
    show(note, result.count > rows.length && `Only the first ${count(rows.length)} rows are drawn. `, notes.join(' '))
  }

  /** @param {Partial<import('./plot.js').Choice>} change */
  function choose(change) {
    Object.assign(choice, change)
    update()
  }

  /** @type {[string, string][]} */
  const options = columns.map(({ name }, i) => [String(i), name])
  const x = menu(options, { onchange: () => choose({ x: Number(x.value) }) }, String(choice.x))
  const split = menu([['-1', 'nothing'], ...options], { onchange: () => choose({ split: Number(split.value) }) }, String(choice.split))
  const ys = numbers.slice(0, mostOfferedColumns).map((column) => {
    const toggle = () => choose({ ys: numbers.filter((i) => (i === column) !== choice.ys.includes(i)) })
    return h('label', { class: 'check' }, h('input', { type: 'checkbox', checked: choice.ys.includes(column), onchange: toggle }), columns[column].name)
  })
  result.want(mostChartedRows)
  return {
    element: h('div', { class: 'view charter' },
      h('div', { class: 'controls' },
        switcher('Kind of chart', ['Line', 'Bar'], choice.kind === 'line' ? 'Line' : 'Bar', (kind) => choose({ kind: kind === 'Line' ? 'line' : 'bar' })),
        inlineField('X axis', x),
        h('div', { class: 'inline', role: 'group', 'aria-label': 'Y axis' }, h('span', {}, 'Y axis'), ys),
        inlineField('Split by', split)),
      chart.element, note),
    update,
  }
}
