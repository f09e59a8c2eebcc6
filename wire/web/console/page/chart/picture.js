import { svg } from '../lib/dom.js'
import { clipped } from '../lib/format.js'
import { byteTicks, numberTicks, timeTicks } from './ticks.js'

/** @import { Plot } from './chart.js' */
/** @import { Tick } from './ticks.js' */

// No font of the labels' size is wider on average, so they need not be measured.
const charPx = 7
const topPx = 10
const bottomPx = 26
const rightPx = 8
const widestBarPx = 64
const mostDots = 40

/** @param {number} low @param {number} high @param {number} from @param {number} to @returns {(value: number) => number} */
const scale = (low, high, from, to) => (value) => (high > low ? from + (to - from) * (value - low) / (high - low) : (from + to) / 2)

/** Bars start at zero, and so does a line unless that would flatten it. @param {Plot} plot @param {number} about */
function valueTicks(plot, about) {
  let low = Infinity
  let high = -Infinity
  for (const value of plot.series.flatMap(({ values }) => values)) {
    low = Math.min(low, value ?? low)
    high = Math.max(high, value ?? high)
  }
  if (plot.kind === 'bar' || plot.unit || low < high / 2 || low >= high) low = Math.min(low, 0)
  if (plot.kind === 'bar' || low >= high) high = Math.max(high, 0)
  if (high <= low) high = plot.unit === 'bytes' ? 1024 : 1
  return plot.unit === 'bytes' ? byteTicks(high, about) : numberTicks(low, high, about)
}

/** Places the points, and the labels beneath them. @param {Plot} plot @param {number} left @param {number} right @returns {{places: number[], ticks: Tick[]}} */
function across({ kind, axis, xs, labels }, left, right) {
  if (kind === 'bar' || axis === 'category' || xs[0] === xs.at(-1)) {
    const slot = (right - left) / xs.length
    const places = xs.map((_, i) => left + (i + 0.5) * slot)
    const longest = labels.reduce((most, label) => Math.max(most, label.length), 1)
    const every = Math.ceil((Math.min(longest, axis === 'category' ? 6 : 22) + 2) * charPx / slot)
    const room = Math.floor(every * slot / charPx) - 1
    return { places, ticks: places.flatMap((at, i) => (i % every === 0 ? [{ at, label: clipped(labels[i], room) }] : [])) }
  }
  const [low, high] = [xs[0], xs[xs.length - 1]]
  const x = scale(low, high, left, right)
  const ticks = (axis === 'time' ? timeTicks : numberTicks)(low, high, Math.max(2, (right - left) / 90))
  return { places: xs.map(x), ticks: ticks.filter(({ at }) => low <= at && at <= high).map(({ at, label }) => ({ at: x(at), label })) }
}

/** Draws a plot, and tells where its points lie. @param {Plot} plot @param {number} width @param {number} height */
export function picture(plot, width, height) {
  const bottom = height - bottomPx
  const levels = valueTicks(plot, Math.max(3, (bottom - topPx) / 55))
  const y = scale(levels[0].at, levels[levels.length - 1].at, bottom, topPx)
  const left = 10 + charPx * Math.max(...levels.map(({ label }) => label.length))
  const right = width - rightPx
  const { places, ticks } = across(plot, left, right)

  /** @param {(number | null)[]} values @param {number} nth */
  function bars(values, nth) {
    const bar = Math.min(widestBarPx, 0.76 * (right - left) / places.length / plot.series.length)
    const gap = bar > 6 ? 1 : 0
    return values.map((value, i) => value !== null && svg('rect', {
      x: places[i] + (nth - plot.series.length / 2) * bar + gap, width: bar - 2 * gap, rx: 2 * gap,
      y: Math.min(y(0), y(value)), height: Math.abs(y(value) - y(0)),
    }))
  }

  /** @param {(number | null)[]} values */
  function line(values) {
    const points = values.flatMap((value, i) => (value === null ? [] : [[places[i].toFixed(1), y(value).toFixed(1)]]))
    const isShaded = plot.series.length === 1 && levels[0].at === 0 && points.length > 1
    return [
      isShaded && svg('polygon', { points: `${points[0][0]},${bottom} ${points.join(' ')} ${points[points.length - 1][0]},${bottom}` }),
      svg('polyline', { points: points.join(' ') }),
      ...(points.length <= (plot.unit ? 1 : mostDots) ? points.map(([cx, cy]) => svg('circle', { cx, cy, r: 2.5 })) : []),
    ]
  }

  const shapes = [
    svg('g', { class: 'levels' }, levels.flatMap(({ at, label }) => [
      svg('line', { x1: left, x2: right, y1: Math.round(y(at)) + 0.5, y2: Math.round(y(at)) + 0.5 }),
      svg('text', { x: left - 8, y: y(at) + 4 }, label),
    ])),
    svg('g', { class: 'ticks' }, ticks.map(({ at, label }) =>
      svg('text', { x: Math.min(at, width - label.length * charPx / 2), y: height - 7 }, label))),
    ...plot.series.map(({ values }, nth) => svg('g', { class: `series series-${nth}` }, plot.kind === 'bar' ? bars(values, nth) : line(values))),
  ]
  return { shapes, places, top: topPx, bottom }
}
