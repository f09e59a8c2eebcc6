import { mostSeries } from '../chart/chart.js'
import { isNumberType, isTimeType } from '../lib/format.js'

/** @import { Column } from '../lib/connection.js' */
/** @import { Plot } from '../chart/chart.js' */
/** @import { Row } from './result.js' */

/** Choice says what to draw, by the positions of columns. A split of -1 is none. @typedef {{kind: Plot['kind'], x: number, ys: number[], split: number}} Choice */

const mostBars = 200
// Beside a column that is this many times as large, another would be a flat line.
const widestRatio = 25
// The sums and the span of larger ones would be infinite.
const largestNumber = 1e300

/** @param {Column[]} columns @param {(type: string) => boolean} test */
export const positionsOf = (columns, test) => columns.flatMap(({ type }, i) => (test(type) ? [i] : []))

/** Picks what most people would draw. @param {Column[]} columns @param {Row[]} rows @returns {Choice} */
export function defaultChoice(columns, rows) {
  /** @param {number} column */
  const distinct = (column) => new Set(rows.map((row) => row[column])).size
  /** @param {number} column */
  const size = (column) => rows.reduce((most, row) => Math.max(most, Math.abs(numberOf(row[column]) ?? 0)), 0)

  const labels = positionsOf(columns, (type) => !isNumberType(type) && !isTimeType(type))
  const numbers = positionsOf(columns, isNumberType)
  const x = positionsOf(columns, isTimeType).at(0) ?? labels.at(0) ?? 0
  const others = numbers.filter((i) => i !== x)
  const measures = others.filter((i) => !/(^|_)id$/.test(columns[i].name))
  const candidates = [measures, others, numbers].find((list) => list.length > 0) ?? []
  const split = distinct(x) < rows.length ? labels.find((i) => i !== x && distinct(i) <= mostSeries) ?? -1 : -1
  const ys = candidates.filter((i, nth) => nth === 0 || split < 0 && Math.abs(Math.log(size(i) / size(candidates[0]))) < Math.log(widestRatio))
  const isLine = !labels.includes(x) && distinct(x) > (isTimeType(columns[x].type) ? 2 : 12)
  return { kind: isLine ? 'line' : 'bar', x, ys: ys.slice(0, 4), split }
}

/** @param {string | null} text */
function numberOf(text) {
  return text !== null && Math.abs(Number(text)) < largestNumber ? Number(text) : null
}

/** Reads a date or a time as the server writes it. One without a zone counts as UTC, in which it is shown again. @param {string | null} text */
function timeOf(text) {
  const [, day, clock = '00:00:00', hours = '+00', minutes = ':00'] = /^(\d{4}-\d\d-\d\d)(?: ([\d:.]+)([+-]\d\d)?(:\d\d)?)?$/.exec(text ?? '') ?? []
  return day ? Date.parse(`${day}T${clock}${hours}${minutes}`) : null
}

/** Makes a plot of rows, with notes on all that it leaves out or combines. @param {Column[]} columns @param {Row[]} rows @param {Choice} choice */
export function plotOf(columns, rows, { kind, x, ys, split }) {
  const { name, type } = columns[x]
  const axis = isTimeType(type) ? 'time' : isNumberType(type) ? 'number' : 'category'
  /** @type {Set<string>} */
  const notes = new Set()
  /** @type {Map<string, number>} */
  const places = new Map()
  /** @type {Map<string, {name: string, values: Map<string, number>}>} */
  const series = new Map()
  for (const row of rows) {
    const label = row[x] ?? 'NULL'
    const place = axis === 'category' ? places.get(label) ?? places.size : (axis === 'time' ? timeOf : numberOf)(row[x])
    if (place === null) {
      notes.add(`Rows whose ${name} is NULL or off the scale are left out.`)
      continue
    }
    places.set(label, place)
    for (const y of ys) {
      const group = split < 0 ? '' : row[split] ?? 'NULL'
      const key = `${y} ${group}`
      const one = series.get(key) ?? { name: split < 0 ? columns[y].name : ys.length > 1 ? `${group}: ${columns[y].name}` : group, values: new Map() }
      series.set(key, one)
      const value = numberOf(row[y])
      if (value === null && row[y] !== null) notes.add(`Values of ${columns[y].name} that are off the scale are left out.`)
      if (value === null) continue
      if (one.values.has(label)) notes.add(`Rows with the same ${name} are added up.`)
      one.values.set(label, (one.values.get(label) ?? 0) + value)
    }
  }
  const points = [...places].sort(([, a], [, b]) => a - b).slice(0, kind === 'bar' ? mostBars : undefined)
  if (points.length < places.size) notes.add(`Only the first ${mostBars} values of ${name} have bars.`)
  if (series.size > mostSeries) notes.add(`Only the first ${mostSeries} of ${series.size} series are drawn.`)
  /** @type {Plot} */
  const plot = {
    title: `${ys.map((y) => columns[y].name).join(', ')} by ${name}`,
    kind, axis, xs: points.map(([, place]) => place), labels: points.map(([label]) => label),
    series: [...series.values()].slice(0, mostSeries).map((one) => ({ name: one.name, values: points.map(([label]) => one.values.get(label) ?? null) })),
  }
  return { plot, notes: [...notes] }
}
