import { complaintOf, Unreachable } from './connection.js'
import { h, patch } from './dom.js'
import { clipped, percent } from './format.js'

/** @import { Attributes, Child } from './dom.js' */

/** @param {Child | Child[]} label @param {() => void} act @param {Attributes} [attributes] */
export const button = (label, act, attributes) => h('button', { type: 'button', onclick: () => act(), ...attributes }, label)

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h('label', { class: 'field' }, h('span', {}, label), control)

/** @param {string} label @param {HTMLElement} control */
export const inlineField = (label, control) => h('label', { class: 'inline' }, h('span', {}, label), control)

/** @param {...Child} words */
export const empty = (...words) => h('p', { class: 'empty' }, words)

/** @param {string} title @param {string} purpose @param {...Child} controls */
export const heading = (title, purpose, ...controls) =>
  h('header', { class: 'heading' }, h('div', {}, h('h1', {}, title), h('p', { class: 'muted' }, purpose)), h('div', { class: 'controls' }, controls))

/** @param {string} name @param {string} value @param {string} [note] */
export const figure = (name, value, note) => h('div', { class: 'card figure' }, h('span', {}, name), h('strong', {}, value), h('span', {}, note))

/** Unlike a disabled button, an idle one keeps the focus. @param {HTMLButtonElement} control @param {boolean} isIdle */
export const setIdle = (control, isIdle) => control.setAttribute('aria-disabled', String(isIdle))

/** @param {HTMLSelectElement} select @param {[value: string, label: string][]} options @param {string} [picked] */
export function setOptions(select, options, picked = select.value) {
  patch(select, options.map(([value, label]) => h('option', { value, 'data-key': value }, label)))
  if (select.value !== picked && options.some(([value]) => value === picked)) select.value = picked
}

/** @param {[value: string, label: string][]} options @param {Attributes} [attributes] @param {string} [picked] */
export function menu(options, attributes, picked) {
  const select = h('select', attributes)
  setOptions(select, options, picked)
  return select
}

/**
 * Makes a row of buttons of which one is pressed.
 * @template {string} Choice
 * @param {string} label @param {Choice[]} choices @param {Choice} picked @param {(choice: Choice) => void} pick
 */
export function switcher(label, choices, picked, pick) {
  const buttons = choices.map((choice) => button(choice, () => {
    buttons.forEach((other, i) => other.setAttribute('aria-pressed', String(choices[i] === choice)))
    pick(choice)
  }, { 'aria-pressed': String(choice === picked) }))
  return h('div', { class: 'switcher', role: 'group', 'aria-label': label }, buttons)
}

/** @param {string} label @param {number | null} share It is null if unknown. */
export function progress(label, share) {
  return h('span', { class: 'progress' }, h('progress', { 'aria-label': label, value: share }), share !== null && percent(share))
}

/** Shows how far a piece of work has come, or how it ended. @param {string} state @param {number | null} share @param {string | null} error */
export function stateOf(state, share, error) {
  // The share counts what has been read, after which there may be a sort or a commit.
  if (state === 'running') return progress('Progress', share && Math.min(share, 0.99))
  return [h('span', { class: 'status', 'data-state': state }, state), error && h('p', { class: 'reason' }, clipped(error, 300))]
}

/** @param {unknown} error @param {...Child} more */
export function problem(error, ...more) {
  const { message, code, detail, hint, context } = complaintOf(error)
  return h('div', { class: 'problem', role: 'alert' },
    h('strong', {}, message), code && h('span', { class: 'code' }, code),
    [context, detail, hint].map((sentence) => sentence && h('p', {}, sentence)), more)
}

/**
 * Fills a part of a live screen, or says why not. While the server is away, which the banner tells, the part stays as it was.
 * @param {Element} part @param {() => Promise<Child | Child[]>} draw
 */
export async function fillLive(part, draw) {
  try {
    patch(part, await draw())
  } catch (error) {
    if (error instanceof Unreachable) return
    const { code, message } = complaintOf(error)
    patch(part, code === '42501' ? empty(`Your role may not see this: ${message}.`) : problem(error))
  }
}

/**
 * @template Row
 * @typedef {[title: string, cell: (row: Row) => Child | Child[], style?: 'number' | 'wide']} Field
 */

/**
 * @template Row
 * @param {Field<Row>[]} fields @param {Row[]} rows @param {(row: Row) => string | number} keyOf
 */
export function listing(fields, rows, keyOf) {
  return h('div', { class: 'scroller', 'data-key': 'listing' }, h('table', { class: 'listing' },
    h('thead', {}, h('tr', {}, fields.map(([title, , style]) => h('th', { scope: 'col', class: style }, title)))),
    h('tbody', {}, rows.map((row) => h('tr', { 'data-key': keyOf(row) }, fields.map(([, cell, style]) => h('td', { class: style }, cell(row))))))))
}

/** @param {string} title @param {...Child} content */
export const panel = (title, ...content) => h('section', { class: 'card panel', 'aria-label': title }, h('h2', {}, title), content)

/**
 * Asks in a dialog. The first choice has the focus, and Escape gives none.
 * @template {string} Choice
 * @param {string} title @param {Child} content @param {Choice[]} choices @returns {Promise<Choice | undefined>}
 */
export function ask(title, content, choices) {
  const dialog = h('dialog', { class: 'card', 'aria-label': title }, h('h2', {}, title), content,
    h('div', { class: 'controls' }, choices.map((choice, i) => button(choice, () => dialog.close(choice), { autofocus: i === 0, class: i === 0 && 'primary' }))))
  document.body.append(dialog)
  dialog.showModal()
  return new Promise((resolve) => dialog.addEventListener('close', () => {
    dialog.remove()
    resolve(choices.find((choice) => choice === dialog.returnValue))
  }))
}
