import { quoted } from '../lib/catalog.js'
import { asBytes, complaintOf } from '../lib/connection.js'

/** @import { Connection } from '../lib/connection.js' */
/** @import { Target } from './target.js' */

/** @typedef {{Status: string, Message: string, NumberLoadedRows: number}} Reply */

/**
 * Outcome is how a load ended. Its remark says what became of the table.
 * @typedef {{state: 'loaded', rows: number} | {state: 'failed' | 'cancelled' | 'unknown', error?: string, remark: string}} Outcome
 */

const askAgainMs = 150
const mostAsks = 100

/**
 * Creates the table if it is new, and loads the file. If that fails, it drops the table again. It throws only before anything has changed.
 * @param {Connection} connection @param {File} file @param {Target} target
 * @param {AbortSignal} signal @param {(sentBytes: number) => void} onProgress
 * @returns {Promise<Outcome>}
 */
export async function upload(connection, file, target, signal, onProgress) {
  // Either tries the password: the browser would answer a 401 to the upload with a dialog of its own.
  await (target.creation ? connection.execute(target.creation) : connection.read('SELECT 1'))
  const label = `console_${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`
  const { reply, isSent } = await send(connection, file, target, label, signal, onProgress)
  if (reply?.Status === 'Success') return { state: 'loaded', rows: reply.NumberLoadedRows }

  const isKnown = reply && !reply.Message.startsWith('outcome unknown')
  const fate = isKnown ? { state: 'failed', loaded_rows: 0 } : await fateOf(connection, label, isSent)
  if (fate.state === 'finished') return { state: 'loaded', rows: fate.loaded_rows }
  // The server does not know the file's name.
  const message = reply?.Message.replace('(file "body", ', '(') ?? 'The upload broke off. The server may have stopped, or the file may have changed.'
  const error = signal.aborted ? undefined : message
  if (fate.state !== 'failed') return { state: 'unknown', error, remark: `The file is in ${target.name} whole or not at all. Look there before you load it again.` }
  return { state: error ? 'failed' : 'cancelled', error, remark: await cleanUp(connection, target) }
}

/**
 * It gives no reply if none of Stream Load's came. Unlike fetch, this way tells how much has been sent.
 * @param {Connection} connection @param {File} file @param {Target} target @param {string} label
 * @param {AbortSignal} signal @param {(sentBytes: number) => void} onProgress
 * @returns {Promise<{reply?: Reply, isSent: boolean}>}
 */
async function send(connection, file, { schema, name, headers }, label, signal, onProgress) {
  let isSent = false
  if (signal.aborted) return { isSent }
  const request = new XMLHttpRequest()
  request.open('PUT', `api/${encodeURIComponent(connection.database)}/${encodeURIComponent(`${schema}.${name}`)}/_stream_load`)
  request.responseType = 'json'
  for (const [header, value] of Object.entries({ ...headers, label, Authorization: connection.authorization })) request.setRequestHeader(header, asBytes(value))
  request.upload.onprogress = (event) => onProgress(event.loaded)
  request.upload.onload = () => (isSent = true)
  signal.onabort = () => request.abort()
  await new Promise((resolve) => {
    request.onloadend = resolve
    request.send(file)
  })
  return { reply: request.response?.Status ? request.response : undefined, isSent }
}

/** A load that was broken off may have committed all the same. @param {Connection} connection @param {string} label @param {boolean} isSent */
async function fateOf(connection, label, isSent) {
  for (let asks = 0; asks < mostAsks; asks++) {
    await new Promise((resolve) => setTimeout(resolve, askAgainMs))
    /** @type {{state: string, loaded_rows: number}[] | undefined} */
    const loads = await connection.rows('SELECT state, loaded_rows FROM sys.loads WHERE label = $1', [label]).catch(() => undefined)
    if (!loads) break
    // A server that has the whole file and lists no load may be about to begin it, or have restarted since.
    const [load = { state: isSent ? 'unknown' : 'failed', loaded_rows: 0 }] = loads
    if (load.state !== 'running') return load
  }
  return { state: 'unknown', loaded_rows: 0 }
}

/** @param {Connection} connection @param {Target} target */
async function cleanUp(connection, { schema, name, creation }) {
  if (!creation) return 'Nothing was loaded, and the table is as it was.'
  try {
    const table = quoted(schema, name)
    if ((await connection.read(`SELECT 1 FROM ${table} LIMIT 1`)).rows.length > 0) return `The new table ${name} was kept, as it has rows.`
    await connection.execute(`DROP TABLE ${table} FORCE`)
    return 'Nothing was loaded, and no table was left behind.'
  } catch (error) {
    return `Nothing was loaded, but the new table ${name} could not be dropped: ${complaintOf(error).message}`
  }
}
