import { tokenize } from './tokens.js'

/** @import { Token } from './tokens.js' */

/** A statement's tokens lack spaces and comments. @typedef {{start: number, end: number, tokens: Token[]}} Statement */

/**
 * Script is SQL on its way to the server. Its origin maps an index into it to one into the text that it was made from.
 * @typedef {{sql: string, origin: (index: number) => number}} Script
 */

const readers = new Set(['select', 'values', 'table', 'with', '(', 'show', 'desc', 'describe', 'explain', 'set', 'reset', 'use'])
const writers = new Set(['insert', 'update', 'delete', 'merge', 'into', 'nextval', 'setval'])

/** @param {Token | undefined} token */
const folded = (token) => (token?.kind === 'word' || token?.kind === 'symbol' ? token.text.toLowerCase() : '')

/** @param {string} sql */
export function split(sql) {
  /** @type {Token[][]} */
  const groups = [[]]
  for (const token of tokenize(sql)) {
    if (folded(token) === ';') groups.push([])
    else if (token.kind !== 'space' && token.kind !== 'comment') groups[groups.length - 1].push(token)
  }
  return groups.flatMap((tokens) => {
    const last = tokens.at(-1)
    return last ? [{ start: tokens[0].start, end: last.start + last.text.length, tokens }] : []
  })
}

/** It errs towards yes. @param {Statement} statement */
export function mayWrite({ tokens }) {
  return !readers.has(folded(tokens[0])) || tokens.some((token) => writers.has(folded(token)))
}

/** @param {Statement} statement */
export const isExplain = ({ tokens }) => folded(tokens[0]) === 'explain'

/** It errs towards yes, since a mistyped statement holds its password too. @param {string} sql */
export function mayHoldPassword(sql) {
  return /password|\bidentified\b|\b(create|alter)\s+(user|role|group)\b|\b(sasl|ssl)\b/i.test(sql)
}

/** @param {string} sql @param {number} start @param {number} end @param {string} text @returns {Script} */
function splice(sql, start, end, text) {
  return {
    sql: sql.slice(0, start) + text + sql.slice(end),
    origin: (index) => (index < start + text.length ? Math.min(index, start) : index - text.length + end - start),
  }
}

/** @param {string} sql @param {boolean} analyzes */
export const explained = (sql, analyzes) => splice(sql, 0, 0, `EXPLAIN (${analyzes ? 'ANALYZE, ' : ''}FORMAT JSON) `)

/** Has a last EXPLAIN that names no format answer in JSON, from which the tree is drawn. @param {string} sql @param {Statement} last */
export function withPlanAsJSON(sql, last) {
  const unchanged = splice(sql, 0, 0, '')
  const { tokens } = last
  if (!isExplain(last) || tokens.length < 2) return unchanged
  if (folded(tokens[1]) === '(' && !readers.has(folded(tokens[2]))) {
    const close = tokens.findIndex((token) => folded(token) === ')')
    if (close < 3 || tokens.slice(0, close).some((token) => folded(token) === 'format')) return unchanged
    return splice(sql, tokens[close].start, tokens[close].start, ', FORMAT JSON')
  }
  const body = tokens.findIndex((token, i) => i > 0 && !['analyze', 'analyse', 'verbose'].includes(folded(token)))
  if (body < 0) return unchanged
  const options = [...tokens.slice(1, body).map((token) => token.text), 'FORMAT JSON']
  return splice(sql, tokens[1].start, tokens[body].start, `(${options.join(', ')}) `)
}

/** The server counts characters from 1, where a string counts UTF-16 units from 0. @param {string} sql @param {number} position */
export function indexOfPosition(sql, position) {
  let index = 0
  for (let n = 1; n < position && index < sql.length; n++) index += (sql.codePointAt(index) ?? 0) > 0xffff ? 2 : 1
  return index
}
