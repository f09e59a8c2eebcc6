// The pause is at least this many times what a refresh took, so that watching a busy server adds little to its load.
const restFactor = 4
const longestPauseMs = 15_000

/** Poller repeats a refresh while the tab is visible, and never runs two at once. */
export class Poller {
  #refresh
  #pauseMs
  #timer = 0
  #isRunning = false
  #isDue = false

  /** @param {() => Promise<void>} refresh @param {() => number | undefined} pauseMs It gives nothing if there is to be no repeat. */
  constructor(refresh, pauseMs) {
    this.#refresh = refresh
    this.#pauseMs = pauseMs
    document.addEventListener('visibilitychange', () => this.now())
  }

  async now() {
    clearTimeout(this.#timer)
    this.#isDue = true
    if (this.#isRunning || document.hidden) return
    this.#isRunning = true
    this.#isDue = false
    const began = performance.now()
    try {
      await this.#refresh()
    } finally {
      this.#isRunning = false
      const pauseMs = this.#pauseMs()
      const restMs = Math.min(restFactor * (performance.now() - began), longestPauseMs)
      if (this.#isDue) this.now()
      else if (pauseMs !== undefined) this.#timer = setTimeout(() => this.now(), Math.max(pauseMs, restMs))
    }
  }
}
