/** @typedef {{name: string, type: string}} Column */
/** @typedef {{message: string, code?: string, detail?: string, hint?: string, context?: string, position?: number, committed?: string[]}} Complaint */
/** @typedef {'well' | 'unreachable' | 'refused'} Health */
/** @typedef {string | number | boolean | null} Value */

/** What the user runs has the first name, and what the console reads for itself the second. */
export const userApplication = 'troupe console'
export const liveApplication = 'troupe console (live)'

/** A read with this bound is answered even by a node that has lost its cluster's majority. */
export const anyStaleness = '24d'

// A server that takes this long over the console's own small reads is as good as gone.
const patienceMs = 30_000

/** Failure is an error as the server tells it. */
export class Failure extends Error {
  /** @param {Complaint} complaint */
  constructor(complaint) {
    super(complaint.message)
    this.complaint = complaint
  }
}

export class Unreachable extends Error {
  constructor(message = 'The server cannot be reached.') {
    super(message)
  }
}

/** @param {unknown} error @returns {Complaint} */
export function complaintOf(error) {
  return error instanceof Failure ? error.complaint : { message: error instanceof Error ? error.message : String(error) }
}

/** A header holds bytes, which scripts spell as one character each. @param {string} text */
export function asBytes(text) {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join('')
}

/** Connection is a user in a database. The server keeps nothing of it between requests. */
export class Connection {
  #password
  /** @type {(health: Health) => void} */
  onHealth = () => {}

  /** @param {string} user @param {string} password @param {string} database */
  constructor(user, password, database) {
    this.user = user
    this.#password = password
    this.database = database
  }

  /** @param {string} database */
  to(database) {
    const other = new Connection(this.user, this.#password, database)
    other.onHealth = this.onHealth
    return other
  }

  get authorization() {
    return `Basic ${btoa(asBytes(`${this.user}:${this.#password}`))}`
  }

  /**
   * Resolves when a successful reply begins.
   * @param {string} path @param {Blob} body @param {AbortSignal} [signal]
   */
  async post(path, body, signal) {
    // Omitting the browser's own credentials keeps it from asking for them after a 401.
    const response = await fetch(path, { method: 'POST', body, signal, credentials: 'omit', headers: { Authorization: this.authorization } })
      .catch((error) => {
        if (error.name === 'AbortError') throw error
        this.onHealth('unreachable')
        throw new Unreachable()
      })
    this.onHealth(response.status === 401 ? 'refused' : 'well')
    if (response.ok) return response
    /** @type {{error?: Complaint}} */
    const reply = await response.json().catch(() => ({}))
    throw new Failure(reply.error ?? { message: `The server answered ${response.status} ${response.statusText}.` })
  }

  /** @param {{sql: string, application_name: string, parameters?: Value[], values?: 'text', max_staleness?: string}} request @param {AbortSignal} [signal] */
  query(request, signal) {
    const body = JSON.stringify({ database: this.database, ...request })
    return this.post('api/query', new Blob([body], { type: 'application/json' }), signal)
  }

  /** Runs a statement in the user's name, for as long as it takes. @param {string} sql */
  async execute(sql) {
    await whole(await this.query({ sql, application_name: userApplication }))
  }

  /** Reads a small result. @param {string} sql @param {Value[]} [parameters] @param {string} [staleness] */
  async read(sql, parameters, staleness) {
    return whole(await this.query({ sql, parameters, max_staleness: staleness, application_name: liveApplication }, AbortSignal.timeout(patienceMs)))
  }

  /**
   * Reads a small result as objects, whose type the caller vouches for.
   * @template Row
   * @param {string} sql @param {Value[]} [parameters] @param {string} [staleness] @returns {Promise<Row[]>}
   */
  async rows(sql, parameters, staleness) {
    const { columns, rows } = await this.read(sql, parameters, staleness)
    return rows.map((row) => /** @type {Row} */ (Object.fromEntries(columns.map(({ name }, i) => [name, row[i]]))))
  }
}

/** @param {Response} response */
async function whole(response) {
  /** @type {{columns: Column[], rows: Value[][], error?: Complaint}} */
  const reply = await response.json().catch(() => {
    throw new Unreachable()
  })
  if (reply.error) throw new Failure(reply.error)
  return reply
}
