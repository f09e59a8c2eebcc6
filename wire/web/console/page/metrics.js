import { Chart } from './chart/chart.js'
import { h, patch } from './lib/dom.js'
import { bytes, compact, count, moment, percent } from './lib/format.js'
import { figure, fillLive, heading, panel, switcher } from './lib/widgets.js'

/**
 * @typedef {'memory_bytes' | 'memory_limit_bytes' | 'cache_bytes' | 'disk_bytes' | 'connections' | 'compaction_score'} Gauge
 * @typedef {'queries' | 'commits' | 'rows_read' | 'rows_written' | 'compaction_bytes' | 'restarts'} Counter
 * @typedef {Record<Gauge | Counter | 'ms', number> & {disk_free_bytes: number | null}} Sample
 * @typedef {(samples: Sample[], at: number) => number | null} Measure
 */

const spansMs = { '10 minutes': 600_000, '1 hour': 3_600_000 }
// The last sample is of now, and may follow the one before so closely that a rate between them would be noise.
const shortestRateMs = 2000

/** @param {Gauge} name @returns {Measure} */
const gauge = (name) => (samples, at) => samples[at][name]

/** @param {Counter} name @returns {Measure} */
const rate = (name) => (samples, at) => {
  const now = samples[at]
  const before = samples.slice(Math.max(0, at - 2), at).findLast(({ ms }) => now.ms - ms >= shortestRateMs)
  return before ? 1000 * (now[name] - before[name]) / (now.ms - before.ms) : null
}

/** @type {[title: string, unit: 'bytes' | 'count', series: Record<string, Measure>][]} */
const graphs = [
  ['Memory', 'bytes', { 'In use, with the cache': gauge('memory_bytes'), Cache: gauge('cache_bytes') }],
  ['Disk', 'bytes', { 'Stored data': gauge('disk_bytes') }],
  ['Statements per second', 'count', { Statements: rate('queries'), Commits: rate('commits') }],
  ['Rows per second', 'count', { Read: rate('rows_read'), Written: rate('rows_written') }],
  ['Compacted per second', 'bytes', { 'Written by merges': rate('compaction_bytes') }],
  ['Compaction backlog', 'count', { 'Highest score (over 200 slows writes)': gauge('compaction_score') }],
]

/** @param {import('./shell.js').App} app @returns {import('./shell.js').Screen} */
export function metricsScreen(app) {
  /** @type {keyof typeof spansMs} */
  let span = '10 minutes'
  const trouble = h('div')
  const figures = h('div', { class: 'figures' })
  const charts = graphs.map(() => new Chart())

  async function draw() {
    /** @type {Sample[]} */
    const samples = await app.connection.rows(`
      SELECT *, extract(epoch FROM time) * 1000 AS ms FROM sys.samples WHERE time > now() - $1::int * interval '1 millisecond' ORDER BY time`, [spansMs[span]])
    const last = samples.length - 1
    const now = samples[last]
    patch(figures,
      figure('Memory', bytes(now.memory_bytes), `${percent(now.memory_bytes / now.memory_limit_bytes)} of ${bytes(now.memory_limit_bytes)}`),
      figure('Disk', bytes(now.disk_bytes), now.disk_free_bytes === null ? '' : `${bytes(now.disk_free_bytes)} free`),
      figure('Statements per second', compact(rate('queries')(samples, last) ?? 0), `${count(now.queries)} since the start`),
      figure('Connections', count(now.connections), 'this page has one'))
    // A chart's axis is in UTC, so local times are handed to it as such.
    const xs = samples.map(({ ms }) => ms - 60_000 * new Date(now.ms).getTimezoneOffset())
    const labels = samples.map(({ ms }) => moment(ms))
    graphs.forEach(([title, unit, series], i) => charts[i].draw({
      title, unit, kind: 'line', axis: 'time', xs, labels,
      series: Object.entries(series).map(([name, measure]) => ({ name, values: samples.map((_, at) => measure(samples, at)) })),
    }))
    return []
  }

  return {
    element: h('div', { class: 'page' },
      heading('Metrics', 'The whole server, sampled every five seconds since it started. For longer spans, have Prometheus read /metrics.',
        switcher('Span', ['10 minutes', '1 hour'], span, (picked) => {
          span = picked
          app.refresh()
        })),
      trouble, figures, h('div', { class: 'graphs' }, graphs.map(([title], i) => panel(title, charts[i].element)))),
    everyMs: 2500,
    refresh: () => fillLive(trouble, draw),
  }
}
