import { h, patch, svg } from '../lib/dom.js'
import { bytes, clipped, compact } from '../lib/format.js'
import { hideTip, showTip } from '../lib/tooltip.js'
import { picture } from './picture.js'

/**
 * @typedef {object} Plot
 * @property {string} title
 * @property {'line' | 'bar'} kind
 * @property {'time' | 'number' | 'category'} axis
 * @property {number[]} xs The points' places, ascending.
 * @property {string[]} labels The points' names.
 * @property {{name: string, values: (number | null)[]}[]} series
 * @property {'bytes' | 'count'} [unit] It is set for measurements, which are rounded and drawn from zero.
 */

/** The style sheet has this many colours. */
export const mostSeries = 8

const exact = new Intl.NumberFormat('en', { maximumSignificantDigits: 15 })

/** @param {Plot['unit']} unit @param {number | null} value */
export const valueText = (unit, value) => (value === null ? '–' : unit === 'bytes' ? bytes(value) : unit ? compact(value) : exact.format(value))

/** @param {number} nth @param {string} name */
const key = (nth, name) => h('span', { class: `key series-${nth}` }, clipped(name, 40))

/** Chart fills its element with a plot. The pointer and the arrow keys read its values. */
export class Chart {
  #svg = svg('svg', { 'aria-hidden': 'true' })
  #cursor = svg('line', { class: 'cursor', visibility: 'hidden' })
  #canvas = h('div', { class: 'canvas', tabindex: 0, role: 'img' }, this.#svg)
  #legend = h('figcaption', { class: 'legend' })
  #speech = h('span', { class: 'unseen', 'aria-live': 'polite' })
  element = h('figure', { class: 'chart' }, this.#canvas, this.#legend, this.#speech)
  /** @type {Plot | undefined} */
  #plot
  /** @type {number[]} */
  #places = []
  #point = -1

  constructor() {
    const canvas = this.#canvas
    new ResizeObserver(() => this.#paint()).observe(canvas)
    canvas.addEventListener('pointermove', (event) => {
      const x = event.clientX - canvas.getBoundingClientRect().left
      const distances = this.#places.map((place) => Math.abs(place - x))
      this.#read(distances.indexOf(Math.min(...distances)))
    })
    canvas.addEventListener('keydown', (event) => {
      const last = this.#places.length - 1
      const point = { ArrowLeft: this.#point < 0 ? last : this.#point - 1, ArrowRight: this.#point + 1, Home: 0, End: last }[event.key]
      if (point === undefined) return
      event.preventDefault()
      this.#speech.textContent = this.#read(Math.min(Math.max(point, 0), last))
    })
    for (const type of ['pointerleave', 'blur']) canvas.addEventListener(type, () => this.#read(-1))
  }

  /** @param {Plot} plot */
  draw(plot) {
    this.#plot = plot
    this.#canvas.setAttribute('aria-label', `A ${plot.kind} chart of ${plot.title}. The arrow keys read its values.`)
    patch(this.#legend, plot.series.map(({ name }, nth) => key(nth, name)))
    this.#paint()
  }

  #paint() {
    const { clientWidth: width, clientHeight: height } = this.#canvas
    // A chart that is taken away gets no word that the pointer has left.
    if (width === 0 && this.#point >= 0) this.#read(-1)
    if (!this.#plot || width === 0) return
    if (this.#plot.series.every(({ values }) => values.every((value) => value === null))) {
      this.#places = []
      this.#svg.replaceChildren(svg('text', { x: width / 2, y: height / 2, class: 'ticks' }, 'Nothing to draw yet'))
      return
    }
    const { shapes, places, top, bottom } = picture(this.#plot, width, height)
    this.#places = places
    this.#cursor.setAttribute('y1', String(top))
    this.#cursor.setAttribute('y2', String(bottom))
    this.#svg.replaceChildren(this.#cursor, ...shapes)
    if (this.#point >= 0) this.#read(Math.min(this.#point, places.length - 1))
  }

  /** Shows a point's values, and gives them as text. @param {number} point It is -1 for none. */
  #read(point) {
    this.#point = point
    this.#cursor.setAttribute('visibility', point < 0 ? 'hidden' : 'visible')
    if (point < 0 || !this.#plot) {
      hideTip()
      return ''
    }
    const { labels, series, unit } = this.#plot
    const label = clipped(labels[point], 100)
    const texts = series.map(({ values }) => valueText(unit, values[point]))
    const { left, top } = this.#canvas.getBoundingClientRect()
    for (const end of ['x1', 'x2']) this.#cursor.setAttribute(end, String(this.#places[point]))
    showTip(left + this.#places[point], top, [
      h('strong', {}, label), ...series.map(({ name }, nth) => h('div', { class: 'pair' }, key(nth, name), h('b', {}, texts[nth]))),
    ])
    return `${label}: ${series.map(({ name }, nth) => `${name} ${texts[nth]}`).join(', ')}`
  }
}
