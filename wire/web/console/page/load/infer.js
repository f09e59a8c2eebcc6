/** @import { Column, Connection } from '../lib/connection.js' */

/** @typedef {{format: string, columns: Column[], rows: (string | null)[][] | null, headers: Record<string, string>}} Inference */

const sampleBytes = 4 << 20

/**
 * Asks what table a file makes. A Parquet file describes itself at its end.
 * @param {Connection} connection @param {File} file @param {string} options @returns {Promise<Inference>}
 */
export async function infer(connection, file, options) {
  const part = /\.parquet$/i.test(file.name) ? file.slice(-sampleBytes) : file.slice(0, sampleBytes)
  // Read here, a folder or a vanished file is not taken for a server that cannot be reached.
  const sample = new Blob([await part.arrayBuffer()])
  const query = new URLSearchParams({ name: file.name, size: String(file.size), database: connection.database, options })
  return (await connection.post(`api/infer?${query}`, sample)).json()
}
