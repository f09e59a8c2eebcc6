import { h } from '../lib/dom.js'
import { button } from '../lib/widgets.js'
import { previewOf } from './schema.js'

const chartExample = `SELECT date '2025-01-01' + n AS day,
       round(100 + n / 4.0 + 20 * sin(n / 9.0)) AS visits,
       round(40 + n / 8.0 + 8 * cos(n / 5.0)) AS orders
FROM generate_series(0, 364) AS n`

const planExample = `EXPLAIN ANALYZE
SELECT n % 10 AS digit, count(*), avg(n)
FROM generate_series(1, 1000000) AS n
GROUP BY digit
ORDER BY digit`

/**
 * Offers first steps, where results will be.
 * @param {import('../lib/catalog.js').Relation | undefined} relation
 * @param {(sql: string, view: import('./output.js').ViewName) => void} run
 */
export function welcome(relation, run) {
  /** @param {string} title @param {string} words */
  const text = (title, words) => [h('strong', {}, title), h('span', { class: 'muted' }, words)]
  return h('div', { class: 'welcome' },
    h('p', { class: 'muted' }, 'Write SQL above, in PostgreSQL’s dialect, or start with one of these.'),
    h('div', { class: 'steps' },
      relation && button(text(`Look at ${relation.name}`, 'Its first hundred rows'), () => run(previewOf(relation), 'Table'), { 'data-key': relation.spelling }),
      h('a', { class: 'button', href: '#load' }, text('Load a file', 'CSV, JSON or Parquet')),
      button(text('Draw a chart', 'Of made-up numbers'), () => run(chartExample, 'Chart')),
      button(text('See a plan', 'Where the time goes'), () => run(planExample, 'Table'))))
}
