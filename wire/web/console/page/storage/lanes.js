import { h, patch } from '../lib/dom.js'
import { bytes, clipped, count, counted, percent } from '../lib/format.js'
import { hideTip, isTipShown, showTip } from '../lib/tooltip.js'

/** @import { Compaction } from './compactions.js' */
/** @import { Block } from './read.js' */

/** @param {Block[]} blocks @param {'row_count' | 'rowsets'} measure */
const sum = (blocks, measure) => blocks.reduce((total, block) => total + block[measure], 0)

/** @param {Block} block */
const versions = ({ start_version: start, end_version: end }) => (start === end ? String(start) : `${start}–${end}`)

/** @param {Block} block */
function kindOf({ rowsets, predicate, start_version: start, end_version: end, row_count: rows }) {
  if (rowsets > 1) return 'run'
  if (predicate !== null) return 'predicate'
  return rows === 0 ? 'hollow' : start === end ? 'write' : 'merged'
}

/** @param {Block} block @param {boolean} isMerging */
function describe(block, isMerging) {
  const { rowsets, row_count: rows, deleted_rows: marked, segments, predicate } = block
  const what = { run: `${count(rowsets)} rowsets`, predicate: 'a delete', hollow: 'no rows', write: 'one write', merged: 'merged' }[kindOf(block)]
  return [
    `${block.start_version === block.end_version ? 'Version' : 'Versions'} ${versions(block)}: ${what}`,
    rows > 0 && `${counted(rows, 'row')}, ${marked > 0 ? `${count(marked)} marked (${percent(marked / rows)})` : 'none marked'}`,
    rows > 0 && `${bytes(block.bytes)} in ${segments > 0 ? counted(segments, 'file') : 'memory and the commit log'}`,
    predicate !== null && `Hides earlier rows where ${clipped(predicate, 200)}`,
    isMerging && 'Being merged now',
  ].filter((line) => line !== false)
}

export function legend() {
  return h('div', { class: 'legend' }, Object.entries({
    write: 'One write', run: 'Many, drawn as one', merged: 'Merged', marked: 'Marked rows: replaced or deleted', merging: 'Being merged', predicate: 'A delete by condition',
  }).map(([kind, meaning]) => h('span', {}, h('i', { class: `swatch ${kind}` }), meaning)))
}

/** Lanes draws each tablet as a row of blocks, oldest first and as wide as their rows. The arrow keys move among them. */
export class Lanes {
  element = h('div', { class: 'lanes' })
  /** @type {Map<number, Block[]>} */
  #before = new Map()
  /** The rows that fill a lane. It follows a fall only in part, so that a merge is seen to shrink its tablet. */
  #fullRows = 1

  constructor() {
    for (const type of ['pointerover', 'focusin']) this.element.addEventListener(type, (event) => tellOf(event.target))
    for (const type of ['pointerleave', 'focusout']) this.element.addEventListener(type, hideTip)
    this.element.addEventListener('keydown', moveFocus)
  }

  clear() {
    this.#before.clear()
    this.#fullRows = 1
    this.element.replaceChildren()
  }

  /** @param {Block[]} blocks @param {Compaction[]} compactions @param {string} table */
  draw(blocks, compactions, table) {
    // The empty rowset that a tablet is born with is drawn only while it is alone.
    const shown = blocks.filter((block, i) => block.end_version > 1 || blocks[i + 1]?.tablet_id !== block.tablet_id)
    const tablets = Map.groupBy(shown, (block) => block.tablet_id)
    const mostRows = Math.max(1, ...[...tablets.values()].map((own) => sum(own, 'row_count')))
    this.#fullRows = Math.min(Math.max(this.#fullRows, mostRows), 2 * mostRows)
    const focused = this.element.querySelector('.lane:focus-within')
    const running = compactions.filter(({ state }) => state === 'running')
    patch(this.element, [...tablets].map(([id, own]) => this.#lane(id, own, running.filter((merge) => merge.tablet_id === id), table)))
    this.#before = tablets
    // A merge may have taken the block that had the focus.
    const heir = focused?.querySelector('.rowset:focus:not(.gone)') ? null : focused?.querySelector('.rowset:not(.gone)')
    if (heir instanceof HTMLElement) heir.focus()
    const watched = isTipShown() && this.element.querySelector('.rowset:hover, .rowset:focus-visible')
    if (watched) tellOf(watched)
  }

  /** @param {number} id @param {Block[]} blocks @param {Compaction[]} merges @param {string} table */
  #lane(id, blocks, merges, table) {
    const [{ partition_name: partition, index_name: index }] = blocks
    const rows = sum(blocks, 'row_count')
    const starts = new Set(blocks.map((block) => block.start_version))
    // What has gone stays for one more drawing, to shrink into its neighbour.
    const gone = (this.#before.get(id) ?? []).filter((block) => !starts.has(block.start_version))
    const shapes = [...blocks, ...gone].sort((a, b) => a.start_version - b.start_version).map((block) => {
      const key = block.start_version
      const isMerging = merges.some((merge) => merge.start_version <= block.end_version && key <= merge.end_version)
      const isGone = !starts.has(key)
      return h('div', {
        class: `rowset ${kindOf(block)}${isMerging ? ' merging' : ''}${isGone ? ' gone' : ''}`, 'data-key': key,
        role: 'img', 'aria-label': describe(block, isMerging).join('\n'), 'aria-hidden': isGone && 'true', tabindex: block === blocks[0] ? 0 : -1,
        style: `--weight: ${isGone ? 0 : 1000 * block.row_count / this.#fullRows}; --marked: ${block.deleted_rows / (block.row_count || 1)}`,
      }, h('span', {}, block.rowsets > 1 ? `×${block.rowsets}` : `v${versions(block)}`), h('i'))
    })
    const place = [partition !== table && partition, index !== table && index].filter(Boolean).join(' · ')
    const rowsets = sum(blocks.filter((block) => block.end_version > 1), 'rowsets')
    return h('div', { class: 'lane', 'data-key': id, role: 'group', 'aria-label': `Tablet ${id}` },
      h('div', { class: 'about' }, h('strong', {}, `Tablet ${id}`), place && h('small', {}, place),
        h('small', {}, rowsets === 0 ? 'Never written' : `${counted(rowsets, 'rowset')} · ${counted(rows, 'row')}`)),
      h('div', { class: 'track' }, shapes, h('div', { class: 'room', style: `--weight: ${1000 * (1 - rows / this.#fullRows)}` })))
  }
}

/** @param {EventTarget | null} target */
function tellOf(target) {
  const block = target instanceof Element && target.closest('.rowset')
  if (!block) return hideTip()
  const [title, ...lines] = (block.ariaLabel ?? '').split('\n')
  const { left, bottom } = block.getBoundingClientRect()
  showTip(left, bottom, [h('strong', {}, title), ...lines.map((line) => h('div', {}, line))])
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const lane = event.target instanceof Element && event.target.closest('.lane')
  if (!lane) return
  const blocks = [...lane.querySelectorAll('.rowset:not(.gone)')]
  const at = blocks.findIndex((block) => block === event.target)
  const next = {
    ArrowLeft: blocks[at - 1], ArrowRight: blocks[at + 1], Home: blocks[0], End: blocks.at(-1),
    ArrowUp: lane.previousElementSibling?.querySelector('[tabindex="0"]'), ArrowDown: lane.nextElementSibling?.querySelector('[tabindex="0"]'),
  }[event.key]
  if (!(next instanceof HTMLElement)) return
  event.preventDefault()
  next.focus()
}
