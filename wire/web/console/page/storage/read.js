/**
 * Block is one rowset, or a run of neighbours that is drawn as one, with the totals of its table.
 * @typedef {object} Block
 * @property {number} tablet_id
 * @property {string | null} partition_name
 * @property {string} index_name
 * @property {number} rowsets
 * @property {number} start_version
 * @property {number} end_version
 * @property {number} row_count
 * @property {number} deleted_rows
 * @property {number} segments
 * @property {number} bytes
 * @property {string | null} predicate
 * @property {number} all_tablets
 * @property {number} all_rowsets
 * @property {number} all_rows
 * @property {number} all_deleted
 * @property {number} all_bytes
 */

export const tabletsInPage = 12

export const orders = { 'In order': 'tablet_id', 'Most rowsets first': 'rowsets DESC, tablet_id', 'Most marked rows first': 'deleted_rows DESC, tablet_id' }

/**
 * Reads one page of tablets. Of a tablet with over 40 rowsets, the oldest 4 and the newest 20 come singly, and the others in runs.
 * A run's length is a power of two, so that its bounds seldom move.
 * @param {import('../lib/connection.js').Connection} connection @param {{schema: string, name: string}} table
 * @param {keyof typeof orders} order @param {number} page @returns {Promise<Block[]>}
 */
export function readBlocks(connection, { schema, name }, order, page) {
  return connection.rows(`
    WITH rowsets AS MATERIALIZED (SELECT * FROM sys.rowsets WHERE schema_name = $1 AND table_name = $2),
    tablets AS (SELECT tablet_id, count(*) AS rowsets, sum(deleted_rows) AS deleted_rows FROM rowsets GROUP BY tablet_id),
    shown AS (SELECT tablet_id, rowsets AS n, row_number() OVER (ORDER BY ${orders[order]}) AS place FROM tablets ORDER BY place LIMIT $3 OFFSET $4),
    numbered AS (SELECT *, row_number() OVER (PARTITION BY tablet_id ORDER BY start_version) AS nth FROM rowsets JOIN shown USING (tablet_id)),
    blocks AS (
      SELECT place, tablet_id, partition_name, index_name, count(*) AS rowsets, min(start_version) AS start_version, max(end_version) AS end_version,
        sum(row_count) AS row_count, sum(deleted_rows) AS deleted_rows, sum(segments) AS segments, sum(bytes) AS bytes, max(delete_predicate) AS predicate
      FROM numbered
      GROUP BY place, tablet_id, partition_name, index_name,
        CASE WHEN n <= 40 OR nth <= 4 OR nth > n - 20 THEN nth ELSE -1 - (nth - 5) / (2 ^ ceil(ln(n / 8::float8) / ln(2::float8)))::bigint END)
    SELECT * FROM blocks, (
      SELECT count(DISTINCT tablet_id) AS all_tablets, count(*) FILTER (WHERE end_version > 1) AS all_rowsets,
        sum(row_count) AS all_rows, sum(deleted_rows) AS all_deleted, sum(bytes) AS all_bytes
      FROM rowsets) AS totals
    ORDER BY place, start_version`, [schema, name, tabletsInPage, page * tabletsInPage])
}
