import { h, show } from './dom.js'

// Whatever has a tip tells the same to a screen reader by itself.
const tip = h('div', { class: 'tip', 'aria-hidden': 'true' })
const marginPx = 8

/** Shows lines beside a point of the window. @param {number} x @param {number} y @param {import('./dom.js').Child[]} lines */
export function showTip(x, y, lines) {
  show(tip, lines)
  document.body.append(tip)
  const { width, height } = tip.getBoundingClientRect()
  const { clientWidth, clientHeight } = document.documentElement
  const left = x + marginPx + width < clientWidth ? x + marginPx : x - marginPx - width
  tip.style.translate = `${Math.max(marginPx, left)}px ${Math.min(y + marginPx, clientHeight - height - marginPx)}px`
}

export const isTipShown = () => tip.isConnected

export function hideTip() {
  tip.remove()
}

addEventListener('keydown', (event) => {
  if (event.key === 'Escape') hideTip()
})
