import { h } from '../lib/dom.js'
import { count, duration } from '../lib/format.js'

/**
 * @typedef {{'Node Type': string, Details: string[], 'Actual Rows'?: number, 'Actual Total Time'?: number,
 *   'Self Time'?: number, 'Actual Loops'?: number, Plans: Step[]}} Step
 * @typedef {{Plan: Step, 'Execution Time'?: number}} Plan
 */

// Deeper steps are listed without nesting, since browsers lay out only some hundreds of levels.
const deepestIndent = 40

/** Finds the answer of an EXPLAIN in JSON. @param {import('./result.js').Result} result @returns {Plan | undefined} */
export function planIn({ columns, rows, state, ending }) {
  const isPlan = state === 'done' && ending.command === 'EXPLAIN' && columns[0].type === 'json'
  return isPlan ? JSON.parse(rows[0][0] ?? '[]')[0] : undefined
}

/** @param {Step} step @returns {Step[]} */
const stepsOf = (step) => [step, ...step.Plans.flatMap(stepsOf)]

/** @param {Plan} plan */
export function planTree(plan) {
  const steps = stepsOf(plan.Plan)
  const times = steps.map((step) => step['Self Time'] ?? 0)
  const total = times.reduce((sum, ms) => sum + ms, 0)
  const longest = times.reduce((most, ms) => Math.max(most, ms), 0)
  const wasRun = steps.some((step) => step['Actual Loops'] !== undefined)

  /** @param {Step} step */
  function figures({ 'Actual Rows': rows, 'Self Time': own, 'Actual Total Time': whole, 'Actual Loops': loops, Plans: inputs }) {
    if (loops === 0) return [h('span', { class: 'measure time' }, h('small', {}, 'never ran'))]
    return [
      rows !== undefined && h('span', { class: 'measure' }, h('b', {}, count(rows)), h('small', {}, rows === 1 ? 'row' : 'rows')),
      own !== undefined && h('span', { class: `measure time${own === longest && own > 0 ? ' slowest' : ''}` },
        h('b', {}, duration(own)), h('small', {}, whole !== undefined && inputs.length > 0 ? `${duration(whole)} with inputs` : 'with no input'),
        h('span', { class: 'bar', style: `--share: ${total && own / total}` })),
    ]
  }

  /** @param {Step} step */
  function card(step) {
    return h('div', { class: 'node' },
      h('div', { class: 'about' }, h('strong', {}, step['Node Type']), step.Details.map((detail) => h('code', {}, detail))), figures(step))
  }

  /** @param {Step} step @param {number} depth @returns {HTMLElement} */
  function branch(step, depth) {
    const inputs = depth < deepestIndent
      ? step.Plans.map((input) => branch(input, depth + 1))
      : stepsOf(step).slice(1).map((input) => h('li', {}, card(input)))
    return h('li', {}, card(step), inputs.length > 0 && h('ul', {}, inputs))
  }

  const took = plan['Execution Time']
  return h('div', { class: 'scroller plan', tabindex: 0, role: 'region', 'aria-label': 'Plan' },
    h('p', { class: 'muted' }, 'Rows flow from the bottom up. ',
      !wasRun && 'The statement was not run, so there are no times.',
      took !== undefined && `The statement ran in ${duration(took)}. `,
      total > 0 && 'A step’s time is its own, summed over threads, and the slowest is marked.'),
    h('ul', { class: 'tree' }, branch(plan.Plan, 0)))
}
