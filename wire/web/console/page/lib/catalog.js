/** @import { Connection } from './connection.js' */

/**
 * A table or a view. Its spelling is its name in SQL, as short as the search path allows and quoted by the server.
 * @typedef {{schema: string, name: string, spelling: string, is_view: boolean}} Relation
 */

/** Quotes each part of a name for SQL. @param {...string} parts */
export function quoted(...parts) {
  return parts.map((part) => `"${part.replaceAll('"', '""')}"`).join('.')
}

/** @param {{schema: string, name: string}} relation */
export function shownName({ schema, name }) {
  return schema === 'public' ? name : `${schema}.${name}`
}

const isUserSchema = `n.nspname <> 'information_schema' AND NOT starts_with(n.nspname, 'pg_')`

/** @param {Connection} connection */
export async function listDatabases(connection) {
  const { rows } = await connection.read(`
    SELECT datname FROM pg_database WHERE NOT datistemplate AND has_database_privilege(oid, 'CONNECT') ORDER BY datname`)
  return rows.map(([name]) => String(name))
}

/** Lists the schemas in which the role may create a table. @param {Connection} connection */
export async function listOpenSchemas(connection) {
  const { rows } = await connection.read(`
    SELECT nspname FROM pg_namespace n WHERE ${isUserSchema} AND has_schema_privilege(oid, 'CREATE') ORDER BY nspname <> 'public', nspname`)
  return rows.map(([name]) => String(name))
}

/** @param {Connection} connection @param {'SELECT' | 'INSERT'} privilege @returns {Promise<Relation[]>} */
export function listRelations(connection, privilege) {
  return connection.rows(`
    SELECT n.nspname AS schema, c.relname AS name, c.oid::regclass::text AS spelling, c.relkind = 'v' AS is_view
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm') AND ${isUserSchema}
      AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, $1)
    ORDER BY n.nspname <> 'public', n.nspname, c.relname`, [privilege])
}

/** @param {Connection} connection @param {Relation} relation @returns {Promise<{name: string, type: string}[]>} */
export async function listColumns(connection, { schema, name }) {
  // The catalogs do not list this schema.
  if (schema === 'sys') return (await connection.read(`SELECT * FROM ${quoted(schema, name)} LIMIT 0`)).columns
  return connection.rows(`
    SELECT attname AS name, format_type(atttypid, atttypmod) AS type FROM pg_attribute
    WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, [quoted(schema, name)])
}
