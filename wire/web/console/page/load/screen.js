import { quoted, shownName } from '../lib/catalog.js'
import { complaintOf } from '../lib/connection.js'
import { h, patch, show } from '../lib/dom.js'
import { bytes, counted, duration } from '../lib/format.js'
import { ask, button, empty, field, heading, problem, progress } from '../lib/widgets.js'
import { addressOf } from '../storage/address.js'
import { infer } from './infer.js'
import { targetChooser } from './target.js'
import { upload } from './upload.js'

/** @import { Connection } from '../lib/connection.js' */
/** @import { Child } from '../lib/dom.js' */
/** @import { Inference } from './infer.js' */
/** @import { Target } from './target.js' */

/** @param {import('../shell.js').App} app */
export function loadScreen(app) {
  const body = h('div')
  const picker = h('input', { type: 'file', hidden: true })
  /** The file that is being checked, and for which database. @type {{file: File, options: string, connection: Connection} | undefined} */
  let draft
  let isLoading = false

  picker.addEventListener('change', () => {
    take([...picker.files ?? []])
    picker.value = ''
  })
  addEventListener('beforeunload', (event) => isLoading && event.preventDefault())

  /** The keyboard follows the steps. @param {HTMLElement} card */
  function step(card) {
    show(body, card)
    const first = card.querySelector('h2, button')
    if (first instanceof HTMLElement) first.focus()
  }

  /** @param {string} title @param {string} [note] */
  const titled = (title, note) => h('header', {}, h('h2', { tabindex: -1 }, title), h('span', { class: 'muted' }, note))

  /** @param {Child} [complaint] */
  function start(complaint) {
    draft = undefined
    step(h('div', { class: 'dropzone' }, h('strong', {}, 'Drop a file anywhere on this page'),
      h('p', { class: 'muted' }, 'CSV, JSON or Parquet. You will see its columns before anything is stored.'),
      button('Choose a file', () => picker.click(), { class: 'primary' }), complaint))
  }

  /** @param {File[]} files */
  function take(files) {
    if (isLoading) ask('A load is under way', h('p', {}, 'Wait for it or cancel it, and then drop the file again.'), ['Close'])
    else if (files.length > 1) start(problem('Drop one file at a time.'))
    else if (files.length === 1) check(files[0], '')
  }

  /** @param {File} file @param {string} options */
  async function check(file, options) {
    const mine = draft = { file, options, connection: app.connection }
    step(h('div', { class: 'card stack' }, titled(file.name, bytes(file.size)), empty('Reading the file…')))
    const card = await infer(mine.connection, file, options).then((inference) => review(mine, inference)).catch((error) =>
      h('div', { class: 'card stack' }, titled(file.name, bytes(file.size)),
        problem(error, remedies(error, (option) => check(file, options ? `${options}, ${option}` : option))),
        optionsForm(file, options), h('div', {}, another())))
    if (draft === mine) step(card)
  }

  const another = () => button('Choose another file', () => picker.click())

  /** @param {File} file @param {string} options */
  function optionsForm(file, options) {
    const text = h('input', { value: options, placeholder: "such as delim => ';', header => false", spellcheck: 'false', autocapitalize: 'off' })
    const form = h('form', { class: 'controls options' }, field('Options for reading the file', text), h('button', {}, 'Read again'))
    form.addEventListener('submit', (event) => {
      event.preventDefault()
      check(file, text.value)
    })
    return form
  }

  /** @param {{file: File, options: string, connection: Connection}} checked @param {Inference} inference */
  async function review({ file, options, connection }, inference) {
    const chooser = await targetChooser(connection, file, inference)
    const outcome = h('div')
    const form = h('form', { class: 'stack' }, chooser.element, outcome,
      h('div', { class: 'controls' }, h('button', { class: 'primary' }, 'Load'), another()))
    const card = h('div', { class: 'card stack' },
      titled(file.name, `${inference.format.toUpperCase()} · ${bytes(file.size)} · ${counted(inference.columns.length, 'column')}`), form,
      h('details', { open: options !== '' }, h('summary', {}, 'Was the file misread?'), optionsForm(file, options)))
    form.addEventListener('submit', async (event) => {
      event.preventDefault()
      const target = chooser.read()
      const complaint = typeof target === 'string' ? problem(target) : await load(connection, file, target)
      if (!complaint) return
      show(outcome, complaint)
      step(card)
      outcome.scrollIntoView({ block: 'nearest' })
    })
    return card
  }

  /** It gives what to say if the user is to try again. @param {Connection} connection @param {File} file @param {Target} target */
  async function load(connection, file, target) {
    const abort = new AbortController()
    const began = performance.now()
    const gauge = h('div', { class: 'stack' })
    /** @param {number} sent */
    const onProgress = (sent) => patch(gauge, progress('Loading', sent < file.size ? sent / file.size : null),
      h('p', { class: 'muted' }, sent < file.size ? `${bytes(sent)} of ${bytes(file.size)} sent` : 'The file has been sent. The server is storing its rows…'))
    onProgress(0)
    step(h('div', { class: 'card stack loading' }, titled(`Loading ${file.name} into ${shownName(target)}`), gauge, h('div', {}, button('Cancel', () => abort.abort()))))
    isLoading = true
    try {
      const outcome = await upload(connection, file, target, abort.signal, onProgress)
      if (outcome.state === 'loaded') return finish(connection, target, outcome.rows, performance.now() - began)
      if (outcome.error) return problem(outcome.error, h('p', {}, outcome.remark))
      return h('p', { class: 'remark', role: 'status' }, h('b', {}, 'Cancelled'), outcome.remark)
    } catch (error) {
      return problem(error)
    } finally {
      isLoading = false
    }
  }

  /** @param {Connection} connection @param {Target} target @param {number} rows @param {number} ms */
  function finish(connection, target, rows, ms) {
    draft = undefined
    const table = quoted(...(connection === app.connection ? [] : [connection.database]), target.schema, target.name)
    step(h('div', { class: 'card stack loaded' }, titled(`Loaded ${counted(rows, 'row')} into ${shownName(target)}`, duration(ms)),
      h('div', { class: 'controls' },
        button('Query the table', () => app.query(`SELECT * FROM ${table} LIMIT 100`), { class: 'primary' }),
        h('a', { class: 'button', href: addressOf(target) }, 'See how it is stored'),
        button('Load another file', () => start()))))
    app.noteChange()
  }

  start()
  return {
    element: h('div', { class: 'page narrow' }, heading('Load a file', 'Make a table of a file on this computer, or add its rows to one. A load is stored whole or not at all.'), body, picker),
    take,
    async refresh() {
      if (draft && !isLoading && draft.connection !== app.connection) await check(draft.file, draft.options)
      // This tells the banner when a server that was away is back.
      await app.connection.read('SELECT 1').catch(() => {})
    },
  }
}

/** Offers each option that an error's hint names. @param {unknown} error @param {(option: string) => void} use */
function remedies(error, use) {
  const options = complaintOf(error).hint?.match(/\b[a-z_]+ => (?:'(?:[^'…]|'')*'|true|false|\d+)/g)
  return options && h('p', { class: 'controls' }, options.map((option) => button(['Use ', h('code', {}, option)], () => use(option))))
}
