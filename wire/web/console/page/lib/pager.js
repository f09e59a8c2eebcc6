import { h } from './dom.js'
import { button, setIdle } from './widgets.js'

/** Makes buttons that step through pages. @param {string} things @param {(page: number) => void} turn */
export function pager(things, turn) {
  let page = 0
  let hasNext = false
  const place = h('span', { class: 'muted' })
  const previous = button('‹ Previous', () => page > 0 && turn(page - 1), { 'aria-label': `Previous ${things}` })
  const next = button('Next ›', () => hasNext && turn(page + 1), { 'aria-label': `Next ${things}` })
  const element = h('div', { class: 'pager', hidden: true }, place, previous, next)
  return {
    element,
    /** @param {number} current @param {boolean} isLast @param {string} where */
    set(current, isLast, where) {
      page = current
      hasNext = !isLast
      place.textContent = where
      setIdle(previous, page === 0)
      setIdle(next, isLast)
      element.hidden = page === 0 && isLast
    },
  }
}
