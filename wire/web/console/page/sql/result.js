import { Failure, Unreachable, userApplication } from '../lib/connection.js'
import { csvHeader, csvRows } from './csv.js'

/** @import { Column, Complaint, Connection } from '../lib/connection.js' */
/** @typedef {(string | null)[]} Row */
/** @typedef {{severity: string, message: string, detail?: string, hint?: string}} Notice */
/** @typedef {{command?: string, commands?: string[], notices?: Notice[], elapsed_ms?: number, error?: Complaint}} Ending */

// A result of up to this many rows is read whole, so that its statement ends and holds nothing on the server.
const firstRows = 1000
// These bound the tab's memory. Later rows wait for the download in blobs, which a browser moves to disk.
const mostKeptRows = 100_000
const mostKeptChars = 16 << 20
// The page gets a turn to draw and to take keys this often.
const sliceMs = 30

/** Result reads a statement's rows only as far as they are wanted. The server waits meanwhile. */
export class Result {
  /** @type {'running' | 'paused' | 'done' | 'failed' | 'cancelled'} */
  state = 'running'
  /** @type {Column[]} */
  columns = []
  /** The first rows. @type {Row[]} */
  rows = []
  /** The rows that have arrived. */
  count = 0
  /** @type {Ending} */
  ending = {}
  /** @type {unknown} */
  error
  onChange = () => {}

  #wanted = firstRows
  #keptChars = 0
  /** @type {Blob[]} */
  #overflow = []
  #abort = new AbortController()
  #resume = () => {}

  /** @param {Connection} connection @param {string} sql */
  constructor(connection, sql) {
    /** It resolves when the state is final. */
    this.ended = this.#read(connection, sql).catch((error) => {
      this.state = this.#abort.signal.aborted ? 'cancelled' : 'failed'
      this.error = error
    }).then(() => this.onChange())
  }

  get isOpen() {
    return this.state === 'running' || this.state === 'paused'
  }

  /** Whether it has ended with no word from the server on how. */
  get isBrokenOff() {
    return this.state === 'cancelled' || this.error instanceof Unreachable
  }

  /** Whether rows will grow no more, though the result may. */
  get isFull() {
    return this.rows.length >= mostKeptRows || this.#keptChars >= mostKeptChars
  }

  /** Reads on until it is known whether there are more rows than these. @param {number} rows It may be Infinity. */
  want(rows) {
    this.#wanted = Math.max(this.#wanted, rows)
    this.#resume()
  }

  /** The server cancels the statement of a request that is closed. */
  cancel() {
    this.#abort.abort()
    this.#resume()
  }

  /** Reads the rest, and so runs nothing again. It gives nothing if the result proves not to be whole. */
  async toCSV() {
    this.want(Infinity)
    await this.ended
    if (this.state !== 'done') return undefined
    return new Blob([csvHeader(this.columns), csvRows(this.columns, this.rows), ...this.#overflow], { type: 'text/csv' })
  }

  get #hasEnough() {
    return this.#wanted < Infinity && (this.count > this.#wanted || this.count > this.rows.length)
  }

  /** @param {Connection} connection @param {string} sql */
  async #read(connection, sql) {
    const { signal } = this.#abort
    const response = await connection.query({ sql, values: 'text', application_name: userApplication }, signal)
    let sliceBegan = performance.now()
    for await (const lines of linesOf(response)) {
      this.#take(lines)
      if (this.ending.error) throw new Failure(this.ending.error)
      if (this.state === 'done') return
      while (this.#hasEnough && !signal.aborted) {
        this.state = 'paused'
        const resumed = new Promise((resolve) => (this.#resume = () => resolve(null)))
        this.onChange()
        await resumed
      }
      signal.throwIfAborted()
      this.state = 'running'
      // A hidden tab has nothing to draw, and slow timers.
      if (performance.now() - sliceBegan > sliceMs && !document.hidden) {
        await new Promise((resolve) => setTimeout(resolve))
        sliceBegan = performance.now()
      }
    }
    throw cutShort()
  }

  /** The reply is one JSON document, with a line for its start, for each row and for its end. @param {string[]} lines */
  #take(lines) {
    /** @type {Row[]} */
    const overflow = []
    for (const line of lines) {
      if (line.startsWith('{')) {
        this.columns = JSON.parse(`${line}]}`).columns
      } else if (line.startsWith(']')) {
        this.ending = JSON.parse(`{"rows":[${line}`)
        this.state = 'done'
      } else if (line) {
        const rows = this.isFull ? overflow : this.rows
        rows.push(JSON.parse(line.endsWith(',') ? line.slice(0, -1) : line))
        this.#keptChars += line.length
        this.count++
      }
    }
    if (overflow.length > 0) this.#overflow.push(csvRows(this.columns, overflow))
  }
}

const cutShort = () => new Unreachable('The result was cut short. The server has stopped, or gave up after waiting ten minutes for it to be read.')

/** Yields the whole lines of each piece of a body. @param {Response} response @returns {AsyncGenerator<string[], void, void>} */
async function* linesOf(response) {
  if (!response.body) return
  const reader = response.body.getReader()
  const decoder = new TextDecoder()
  let partial = ''
  for (;;) {
    const { value, done } = await reader.read().catch(() => {
      throw cutShort()
    })
    if (done) return yield [partial]
    // Only the new piece is searched, so a huge line costs no more than its length.
    const lines = decoder.decode(value, { stream: true }).split('\n')
    lines[0] = partial + lines[0]
    partial = lines.pop() ?? ''
    yield lines
  }
}
