import { listColumns, listOpenSchemas, listRelations, quoted, shownName } from '../lib/catalog.js'
import { h, patch, show } from '../lib/dom.js'
import { clipped, shortType } from '../lib/format.js'
import { empty, field, fillLive, listing, menu, switcher } from '../lib/widgets.js'

/** @import { Column, Connection } from '../lib/connection.js' */
/** @import { Inference } from './infer.js' */

/**
 * Target is where a file goes.
 * @typedef {object} Target
 * @property {string} schema
 * @property {string} name
 * @property {string} [creation] The statement that makes the table, if it is new.
 * @property {Record<string, string>} headers
 */

/** Reading a chooser gives the target, or why there is none. @typedef {{element: HTMLElement, read: () => Target | string}} Chooser */

const commonTypes = [
  'text', 'bigint', 'integer', 'smallint', 'numeric', 'numeric(18,2)', 'double precision', 'boolean', 'date', 'time', 'timestamp', 'timestamptz',
  'uuid', 'jsonb', 'variant',
]

/** Lets the user say where a file goes. @param {Connection} connection @param {File} file @param {Inference} inference @returns {Promise<Chooser>} */
export async function targetChooser(connection, file, inference) {
  const [schemas, relations] = await Promise.all([listOpenSchemas(connection), listRelations(connection, 'INSERT')])
  const tables = relations.filter((relation) => !relation.is_view)
  const choosers = {
    'A new table': schemas.length > 0 ? newTable(freeName(file, relations), schemas, inference) : refusal('Your role may not create a table in this database.'),
    'An existing table': tables.length > 0 ? existingTable(connection, tables, inference) : refusal('There is no table here that your role may insert into.'),
  }
  /** @type {keyof typeof choosers} */
  let picked = schemas.length > 0 || tables.length === 0 ? 'A new table' : 'An existing table'
  const body = h('div', {}, choosers[picked].element)
  const kinds = switcher('Load into', ['A new table', 'An existing table'], picked, (kind) => {
    picked = kind
    show(body, choosers[kind].element)
  })
  return {
    element: h('div', { class: 'stack' }, h('div', { class: 'controls' }, h('span', { class: 'muted' }, 'Load into'), kinds), body),
    read: () => choosers[picked].read(),
  }
}

/** @param {string} reason @returns {Chooser} */
const refusal = (reason) => ({ element: empty(reason), read: () => 'The file has no table to go to.' })

/** Makes of a file's name one that needs no quotes, and that no table has. @param {File} file @param {{name: string}[]} taken */
function freeName(file, taken) {
  const words = file.name.replace(/(\.\w+){1,2}$/, '').toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['upload']
  const stem = words.join('_').replace(/^\d/, 't_$&').slice(0, 50).replace(/\p{Surrogate}$/u, '')
  const names = new Set(taken.map(({ name }) => name))
  for (let n = 1; ; n++) {
    const name = n === 1 ? stem : `${stem}_${n}`
    if (!names.has(name)) return name
  }
}

/** @param {Inference} inference @param {number} column */
function examples({ rows }, column) {
  return (rows ?? []).slice(0, 4).map((row) => h('code', { class: row[column] === null ? 'example null' : 'example' }, clipped(row[column] ?? 'NULL', 24)))
}

/** @param {string} value @param {string} [label] */
const nameInput = (value, label) => h('input', { value, required: true, spellcheck: 'false', autocapitalize: 'off', 'aria-label': label })

/** @param {string} suggestion @param {string[]} schemas @param {Inference} inference @returns {Chooser} */
function newTable(suggestion, schemas, inference) {
  const table = nameInput(suggestion)
  const schema = menu(schemas.map((name) => [name, name]))
  const columns = inference.columns.map(({ name, type }, at) => ({
    at,
    name: nameInput(name, `Name of ${name}`),
    // A type cannot be quoted, so it is picked and never typed.
    type: menu([...new Set([shortType(type), ...commonTypes])].map((one) => [one, one]), { 'aria-label': `Type of ${name}` }),
    key: h('input', { type: 'checkbox', 'aria-label': `${name} is in the key` }),
  }))
  return {
    element: h('div', { class: 'stack' },
      h('div', { class: 'controls' }, field('Table name', table), schemas.join() !== 'public' && field('Schema', schema)),
      listing([
        ['Column', (column) => column.name], ['Type', (column) => column.type], ['Key', (column) => column.key],
        ['First values', (column) => examples(inference, column.at), 'wide'],
      ], columns, (column) => column.at),
      h('p', { class: 'muted' }, 'A key is optional. With one, a later row replaces an earlier row of the same key. Without one, every row is kept.')),
    read() {
      // Stream Load would fill such a column from its namesake.
      const inFile = inference.columns.map(({ name }) => plain(name))
      const usurper = columns.find(({ name, at }) => plain(name.value) !== inFile[at] && inFile.includes(plain(name.value)))
      if (usurper) return `The file has another column called ${usurper.name.value}. Pick a different name, or rename the column after the load.`
      const key = columns.filter((column) => column.key.checked).map((column) => quoted(column.name.value))
      const parts = columns.map((column) => `${quoted(column.name.value)} ${column.type.value}`)
      if (key.length > 0) parts.push(`PRIMARY KEY (${key.join(', ')})`)
      const creation = `CREATE TABLE ${quoted(schema.value, table.value)} (${parts.join(', ')})`
      return { schema: schema.value, name: table.value, creation, headers: inference.headers }
    },
  }
}

/** @param {Connection} connection @param {import('../lib/catalog.js').Relation[]} tables @param {Inference} inference @returns {Chooser} */
function existingTable(connection, tables, inference) {
  /** @type {Target | undefined} */
  let target
  const picker = menu([['', 'Pick a table…'], ...tables.map((table, i) => /** @type {[string, string]} */ ([String(i), shownName(table)]))],
    { required: true, onchange: () => fillLive(pairs, describe) })
  const pairs = h('div', { class: 'stack' })

  async function describe() {
    target = undefined
    patch(pairs)
    const { value } = picker
    if (!value) return []
    const table = tables[Number(value)]
    const stored = await listColumns(connection, table)
    if (picker.value !== value) return [...pairs.childNodes]
    const { receivers, rule } = match(inference.columns, stored)
    if (!receivers) return empty(rule)
    target = { schema: table.schema, name: table.name, headers: inference.headers }
    return [
      listing([
        ['In the file', (at) => inference.columns[at].name],
        ['Goes to', (at) => [`${receivers[at].name} `, h('small', {}, shortType(receivers[at].type))]],
        ['First values', (at) => examples(inference, at), 'wide'],
      ], [...receivers.keys()], (at) => at),
      h('p', { class: 'muted' }, rule, ' If the table has a unique key, a row replaces the stored one of its key.'),
    ]
  }

  return { element: h('div', { class: 'stack' }, h('div', { class: 'controls' }, field('Table', picker)), pairs), read: () => target ?? 'Pick a table that the file fits.' }
}

/** Stream Load compares names in this form. @param {string} name */
const plain = (name) => name.trim().toLowerCase().replace(/\s+/g, '_')

/**
 * Tells which column Stream Load will fill from each of a file's.
 * @param {Column[]} given @param {Column[]} stored @returns {{receivers?: Column[], rule: string}}
 */
function match(given, stored) {
  const places = new Map(stored.map(({ name }, i) => /** @type {const} */ ([plain(name), i])).reverse())
  const found = given.map(({ name }) => places.get(plain(name)) ?? -1)
  if (!found.includes(-1)) {
    const others = given.length < stored.length ? ', and the table’s others take their defaults' : ''
    return { receivers: found.map((i) => stored[i]), rule: `The columns are matched by name${others}.` }
  }
  if (given.length === stored.length && found.every((place, i) => place < 0 || place === i)) {
    return { receivers: stored, rule: 'The names differ, so the columns are matched in order: check them.' }
  }
  const strangers = given.filter((_, i) => found[i] < 0).map(({ name }) => name)
  return { rule: `The file does not fit this table, which has no column ${clipped(strangers.join(', '), 200)}.` }
}
