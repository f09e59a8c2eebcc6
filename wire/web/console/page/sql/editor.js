import { h, patch } from '../lib/dom.js'
import { keywords, tokenize } from './tokens.js'

// Past these, colouring at each key would be felt, and the text is shown plain.
const mostColouredChars = 30_000
const mostColouredLines = 1000
// The only way of editing that Ctrl-Z can undo takes time by the square of the lines.
const mostUndoableLines = 60

/** Editor is a text area, so that keys, undo and screen readers work as anywhere. Its letters are clear, over a coloured copy. */
export class Editor {
  #input = h('textarea', {
    'aria-label': 'SQL', placeholder: 'SELECT …', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off', autocorrect: 'off',
  })
  #copy = h('div', { class: 'copy', 'aria-hidden': 'true' })
  element = h('div', { class: 'editor' }, h('div', { class: 'sheet' }, this.#copy, this.#input))

  /** @param {string} text @param {(text: string) => void} onEdit */
  constructor(text, onEdit) {
    this.#input.value = text
    // Inserting a text gives an event for each of its lines.
    let isDue = false
    this.#input.addEventListener('input', () => {
      if (isDue) return
      isDue = true
      queueMicrotask(() => {
        isDue = false
        this.mark(-1)
        onEdit(this.text)
      })
    })
    this.mark(-1)
  }

  get text() {
    return this.#input.value
  }

  get caret() {
    return this.#input.selectionStart
  }

  /** Gives the selection, or else all. */
  get picked() {
    const { selectionStart: start, selectionEnd: end } = this.#input
    return start === end ? { start: 0, end: this.text.length } : { start, end }
  }

  focus() {
    this.#input.focus()
  }

  /** @param {number} index */
  goTo(index) {
    this.#input.setSelectionRange(index, index)
    this.focus()
  }

  /** @param {string} text */
  insert(text) {
    this.focus()
    if (text.split('\n').length <= mostUndoableLines) return void document.execCommand('insertText', false, text)
    this.#input.setRangeText(text, this.caret, this.#input.selectionEnd, 'end')
    this.#input.dispatchEvent(new Event('input'))
  }

  /** @param {string} text */
  replace(text) {
    this.#input.select()
    this.insert(text)
  }

  /** Draws the text, with the token at an index as the faulty one. @param {number} fault It is -1 for none. */
  mark(fault) {
    const { text } = this
    const isPlain = text.length > mostColouredChars || text.split('\n').length > mostColouredLines
    this.element.classList.toggle('plain', isPlain)
    // An error at the end of the input is shown on its last token.
    patch(this.#copy, isPlain ? [] : colouredLines(text, Math.min(fault, text.trimEnd().length - 1)))
    this.#copy.querySelector('.fault')?.scrollIntoView({ block: 'nearest' })
  }
}

/** @param {string} sql @param {number} fault */
function colouredLines(sql, fault) {
  const lines = [h('div')]
  for (const { kind, text, start } of tokenize(sql)) {
    const isFaulty = start <= fault && fault < start + text.length
    const colour = kind === 'word' && keywords.has(text.toLowerCase()) ? 'keyword' : kind
    text.split('\n').forEach((piece, i) => {
      if (i > 0) lines.push(h('div'))
      if (piece) lines[lines.length - 1].append(h('span', { class: `sql-${colour}${isFaulty ? ' fault' : ''}` }, piece))
    })
  }
  return lines
}
