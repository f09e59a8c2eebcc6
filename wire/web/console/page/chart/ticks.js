import { bytes } from '../lib/format.js'

/** @typedef {{at: number, label: string}} Tick */

const second = 1000
const minute = 60 * second
const hour = 60 * minute
const day = 24 * hour
const month = 30.44 * day
const timeSteps = [
  ...[1, 5, 20, 100, 500],
  ...[1, 2, 5, 15, 30].map((n) => n * second), ...[1, 2, 5, 10, 15, 30].map((n) => n * minute),
  ...[1, 3, 6, 12].map((n) => n * hour), ...[1, 2, 7, 14].map((n) => n * day),
]
// Smaller numbers may be years, which have no comma.
const latestYear = 2200
const monthNames = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec']

/** Gives the least of 1, 2, 5, 10, 20… or their tenths that is no less. @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least))
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10)
}

/** Lists the multiples of a step from the last at or below low to the first at or above high. @param {number} low @param {number} high @param {number} step */
function multiples(low, high, step) {
  const first = Math.floor(low / step)
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => (first + i) * step)
}

/** Gives about so many round numbers, which enclose a range. @param {number} low @param {number} high @param {number} about @returns {Tick[]} */
export function numberTicks(low, high, about) {
  const size = Math.max(Math.abs(low), Math.abs(high))
  const step = roundStep(Math.max((high - low) / about, size * 1e-12, 1e-300))
  const notation = size >= 1e15 || size < 1e-5 ? 'scientific' : size >= 1e4 && step >= size / 100 ? 'compact' : 'standard'
  const { format } = new Intl.NumberFormat('en', { notation, maximumSignificantDigits: 13, useGrouping: size > latestYear })
  return multiples(low, high, step).map((at) => ({ at, label: at === 0 ? '0' : format(at) }))
}

/** @param {number} high @param {number} about @returns {Tick[]} */
export function byteTicks(high, about) {
  return multiples(0, high, 2 ** Math.max(0, Math.ceil(Math.log2(high / about)))).map((at) => ({ at, label: at === 0 ? '0' : bytes(at) }))
}

/** Gives round moments of UTC. @param {number} low @param {number} high @param {number} about @returns {Tick[]} */
export function timeTicks(low, high, about) {
  const least = (high - low) / about
  const step = timeSteps.find((ms) => ms >= least)
  if (step) return multiples(low, high, step).map((at) => ({ at, label: timeLabel(new Date(at), step) }))
  /** @param {number} ms */
  const monthsOf = (ms) => 12 * new Date(ms).getUTCFullYear() + new Date(ms).getUTCMonth()
  const months = [1, 2, 3, 6].find((n) => n * month >= least) ?? 12 * roundStep(Math.max(1, least / month / 12))
  return multiples(monthsOf(low), monthsOf(high), months).map((n) => {
    const year = Math.floor(n / 12)
    return { at: new Date(0).setUTCFullYear(year, n % 12), label: months >= 12 ? String(year) : `${monthNames[n % 12]} ${year}` }
  })
}

/** @param {Date} date @param {number} step */
function timeLabel(date, step) {
  if (date.getTime() % day === 0) return `${monthNames[date.getUTCMonth()]} ${date.getUTCDate()}`
  return date.toISOString().slice(-13, step < second ? -1 : step < minute ? -5 : -8)
}
