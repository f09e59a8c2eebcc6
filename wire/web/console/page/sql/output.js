import { complaintOf } from '../lib/connection.js'
import { h, patch, show } from '../lib/dom.js'
import { count, counted, duration } from '../lib/format.js'
import { button, setIdle, switcher } from '../lib/widgets.js'
import { charter } from './charter.js'
import { grid } from './grid.js'
import { planIn, planTree } from './plan.js'

/** @import { Result } from './result.js' */
/** @typedef {'Table' | 'Chart'} ViewName */

const tickMs = 100
const mostNotices = 100
const connectionCommands = /^(SET|RESET|USE|PREPARE|DECLARE)\b/

/**
 * Shows one run: its state, its notices, and its rows or its plan.
 * @param {Result} result
 * @param {boolean} isWrite
 * @param {{view: ViewName}} preference It outlasts the run.
 * @param {(error: unknown) => HTMLElement} describeError
 */
export function output(result, isWrite, preference, describeError) {
  const began = performance.now()
  const status = h('span', { class: 'status', role: 'status' })
  const clock = h('span', { class: 'muted' })
  const tools = h('div', { class: 'controls' })
  const messages = h('div', { class: 'messages' })
  const body = h('div', { class: 'view' })
  const download = button('Download CSV', save)
  /** @type {{element: HTMLElement, update: () => void} | undefined} */
  let view
  let isSaving = false
  // The server's time includes its waits for the reader, and then says nothing of the statement.
  let hasPaused = false

  /** @param {ViewName} name */
  function pickView(name) {
    preference.view = name
    view = name === 'Chart' ? charter(result) : grid(result)
    show(body, view.element)
    view.update()
  }

  const canSave = () => !isSaving && (result.isOpen || result.state === 'done')

  async function save() {
    if (!canSave()) return
    isSaving = true
    update()
    const csv = await result.toCSV()
    isSaving = false
    update()
    if (!csv) return
    const href = URL.createObjectURL(csv)
    h('a', { href, download: 'result.csv' }).click()
    // Nothing tells when the browser has begun to read it.
    setTimeout(() => URL.revokeObjectURL(href), 60_000)
  }

  function summary() {
    const { state, columns, ending } = result
    switch (state) {
      case 'running': return isSaving ? 'Reading the rest for the download…' : 'Running…'
      case 'paused': return 'More rows are waiting, and are read as you turn pages'
      case 'failed': return result.count > 0 ? `Failed after ${counted(result.count, 'row')}` : 'Failed'
      case 'cancelled': return result.count > 0 ? `Cancelled after ${counted(result.count, 'row')}` : 'Cancelled'
      case 'done': return ending.command === 'EXPLAIN' ? 'Plan' : columns.length > 0 ? counted(result.count, 'row') : 'Done'
    }
  }

  function measure() {
    if (result.state === 'running') return result.count > 0 ? `${count(result.count)} rows so far` : duration(performance.now() - began)
    return result.state === 'done' && !hasPaused && result.ending.command !== 'EXPLAIN' ? duration(result.ending.elapsed_ms ?? 0) : ''
  }

  function update() {
    hasPaused ||= result.state === 'paused'
    status.dataset.state = result.state
    patch(status, summary())
    patch(clock, measure())
    setIdle(download, !canSave())
    const plan = planIn(result)
    if (plan) {
      show(body, planTree(plan))
    } else if (view) {
      view.update()
    } else if (result.columns.length > 0 && (result.state === 'done' || result.count > 0 && result.columns[0].name !== 'QUERY PLAN')) {
      show(tools, switcher('View', ['Table', 'Chart'], preference.view, pickView), download)
      pickView(preference.view)
    }
  }

  const ticker = setInterval(() => result.state === 'running' && update(), tickMs)
  result.ended.then(() => {
    clearInterval(ticker)
    const { committed } = complaintOf(result.error)
    show(messages, result.state === 'failed' && describeError(result.error), remarks(result),
      committed && remark('Committed', `${committed.join(' · ')}. These came before the error and stand: do not run them again.`),
      isWrite && result.isBrokenOff && remark('Note', 'What this run had committed stands, and the rest is undone. Look before you run it again.'))
  })
  update()
  return { element: h('div', { class: 'view' }, h('header', {}, h('div', { class: 'controls' }, status, clock), tools), messages, body), update }
}

/** @param {string} kind @param {string} text */
const remark = (kind, text) => h('p', { class: `remark ${kind.toLowerCase()}` }, h('b', {}, kind), text)

/** @param {Result} result */
function remarks({ ending, columns }) {
  const { notices = [], command, commands = command ? [command] : [] } = ending
  return [
    (commands.length > 1 || columns.length === 0) && commands.length > 0 && remark('Ran', commands.join(' · ')),
    ...notices.slice(0, mostNotices).map(({ severity, message, detail, hint }) => remark(severity, [message, detail, hint].filter(Boolean).join(' '))),
    notices.length > mostNotices && remark('Note', `${count(notices.length - mostNotices)} more notices are not shown.`),
    connectionCommands.test(command ?? '') && remark('Note', 'Each run has a connection of its own, so this lasts only to the end of the run. Run it together with what needs it.'),
  ]
}
