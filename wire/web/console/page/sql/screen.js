import { complaintOf } from '../lib/connection.js'
import { h, patch, show } from '../lib/dom.js'
import { tabStore } from '../lib/store.js'
import { ask, button, problem, setIdle, switcher } from '../lib/widgets.js'
import { Editor } from './editor.js'
import { historyList } from './history.js'
import { output } from './output.js'
import { Result } from './result.js'
import { schemaBrowser } from './schema.js'
import { explained, indexOfPosition, isExplain, mayHoldPassword, mayWrite, split, withPlanAsJSON } from './statements.js'
import { welcome } from './welcome.js'

/** @import { Script } from './statements.js' */
/** @import { ViewName } from './output.js' */

const modifier = /Mac|iPhone|iPad/.test(navigator.userAgent) ? '⌘' : 'Ctrl'

/** @param {import('../shell.js').App} app */
export function sqlScreen(app) {
  const draftKey = `draft.${app.connection.user}`
  const editor = new Editor(tabStore.get(draftKey) ?? '', (text) => tabStore.set(draftKey, mayHoldPassword(text) ? '' : text))
  const schema = schemaBrowser(app, (text) => editor.insert(text))
  const history = historyList(app.connection.user, (sql) => editor.replace(sql))
  const results = h('section', { class: 'card results', 'aria-label': 'Result' })
  const runButton = button(['Run', h('kbd', { 'aria-hidden': 'true' }, `${modifier} Enter`)], () => run(editor.picked), { class: 'primary' })
  const explainButton = button('Explain', explain, { title: 'Run the statement at the cursor, and show where its time goes' })
  const cancelButton = button('Cancel', () => result?.cancel())
  /** @type {{view: ViewName}} */
  const preference = { view: 'Table' }
  /** @type {Result | undefined} */
  let result
  let writes = false

  // Starting another run cancels this one, which must not befall a write by a slip of the hand.
  const isWriting = () => writes && Boolean(result?.isOpen)

  function setButtons() {
    setIdle(runButton, isWriting())
    setIdle(explainButton, isWriting())
    setIdle(cancelButton, !result?.isOpen)
  }

  /** @param {{start: number, end: number}} range */
  function run({ start, end }) {
    const sql = editor.text.slice(start, end)
    const statements = split(sql)
    const last = statements.at(-1)
    if (!last || isWriting()) return editor.focus()
    history.add(sql.trim())
    send(withPlanAsJSON(sql, last), start, statements.some(mayWrite))
  }

  async function explain() {
    const { start, end } = editor.picked
    const statements = split(editor.text.slice(start, end))
    const statement = statements.findLast((one) => start + one.start <= editor.caret) ?? statements.at(0)
    if (!statement || isWriting()) return editor.focus()
    const range = { start: start + statement.start, end: start + statement.end }
    if (isExplain(statement)) return run(range)
    const answer = mayWrite(statement)
      ? await ask('This statement may change data', h('p', {}, 'Measuring a statement runs it, and its changes stay.'), ['Show only the plan', 'Run and measure', 'Cancel'])
      : 'Run and measure'
    if (!answer || answer === 'Cancel') return
    send(explained(editor.text.slice(range.start, range.end), answer === 'Run and measure'), range.start, mayWrite(statement))
  }

  /** @param {Script} script @param {number} start Its place in the editor. @param {boolean} isWrite */
  function send(script, start, isWrite) {
    const { text } = editor
    result?.cancel()
    editor.mark(-1)
    const mine = result = new Result(app.connection, script.sql)
    writes = isWrite
    // A transaction commits only once its last row is read.
    if (writes) mine.want(Infinity)
    const shown = output(mine, isWrite, preference, (error) => {
      const { position } = complaintOf(error)
      return problem(error, position ? pointAt(text, start + script.origin(indexOfPosition(script.sql, position))) : null)
    })
    mine.onChange = shown.update
    show(results, shown.element)
    setButtons()
    mine.ended.then(() => {
      setButtons()
      if (isWrite) app.noteChange()
    })
  }

  /** @param {string} text What the editor held. @param {number} index */
  function pointAt(text, index) {
    if (editor.text === text) editor.mark(index)
    const lines = text.slice(0, index).split('\n')
    return h('p', {}, button(`Line ${lines.length}, column ${[...lines[lines.length - 1]].length + 1}`, () => editor.goTo(index), { class: 'link' }))
  }

  /** @param {string} sql @param {ViewName} [view] */
  function runText(sql, view = 'Table') {
    preference.view = view
    editor.replace(sql)
    run(editor.picked)
  }

  history.element.hidden = true
  const element = h('div', { class: 'workbench' },
    h('h1', { class: 'unseen' }, 'SQL'),
    h('section', { class: 'card composer', 'aria-label': 'Editor' }, editor.element,
      h('div', { class: 'controls' }, runButton, explainButton, cancelButton, h('span', { class: 'muted' }, 'Runs the selection, or else all.'))),
    results,
    h('aside', { class: 'card', 'aria-label': 'Tables and history' },
      switcher('List', ['Tables', 'History'], 'Tables', (list) => {
        schema.element.hidden = list !== 'Tables'
        history.element.hidden = list !== 'History'
      }), schema.element, history.element))
  element.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return
    event.preventDefault()
    if (!event.repeat) run(editor.picked)
  })
  addEventListener('beforeunload', (event) => isWriting() && event.preventDefault())
  setButtons()

  return {
    element,
    run: runText,
    focus: () => editor.focus(),
    async refresh() {
      const relations = await schema.refresh()
      if (!result) patch(results, welcome(relations.at(0), runText))
    },
  }
}
