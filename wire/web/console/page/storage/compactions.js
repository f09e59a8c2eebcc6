import { bytes, count, duration, moment } from '../lib/format.js'
import { listing, stateOf } from '../lib/widgets.js'
import { tableLink } from './address.js'

/**
 * @typedef {{schema_name: string, table_name: string, tablet_id: number, kind: string, state: string, start_version: number, end_version: number,
 *   input_rowsets: number, input_rows: number, input_bytes: number, output_rows: number, progress: number, started_ms: number, seconds: number,
 *   error: string | null}} Compaction
 */

/** Reads those that run, and the latest. @param {import('../lib/connection.js').Connection} connection @param {{schema: string, name: string}} [table] @returns {Promise<Compaction[]>} */
export function readCompactions(connection, table) {
  return connection.rows(`
    SELECT *, extract(epoch FROM started) * 1000 AS started_ms FROM sys.compactions
    WHERE $1::text IS NULL OR schema_name = $1 AND table_name = $2
    ORDER BY state <> 'running', started DESC, tablet_id LIMIT 10`, [table?.schema ?? null, table?.name ?? null])
}

/** @param {Compaction[]} compactions @param {boolean} namesTables */
export function compactionListing(compactions, namesTables) {
  /** @type {import('../lib/widgets.js').Field<Compaction>[]} */
  const fields = [
    ['Table', (c) => tableLink(c.schema_name, c.table_name)],
    ['Tablet', (c) => String(c.tablet_id)],
    ['Kind', (c) => c.kind],
    ['Versions', (c) => `${c.start_version}–${c.end_version}`],
    ['State', (c) => stateOf(c.state, c.progress, c.error)],
    ['Rowsets', (c) => count(c.input_rowsets), 'number'],
    ['Rows in → out', (c) => `${count(c.input_rows)} → ${c.state === 'done' ? count(c.output_rows) : '…'}`, 'number'],
    ['Input', (c) => bytes(c.input_bytes), 'number'],
    ['Started', (c) => moment(c.started_ms), 'number'],
    ['Time', (c) => duration(1000 * c.seconds), 'number'],
  ]
  return listing(fields.slice(namesTables ? 0 : 1), compactions, (c) => `${c.tablet_id} ${c.started_ms} ${c.start_version}`)
}
