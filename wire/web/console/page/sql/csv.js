import { isNumberType } from '../lib/format.js'

/** @import { Column } from '../lib/connection.js' */

/** A spreadsheet computes a cell that begins so, unless an apostrophe comes first. */
const formula = /^(?:\s*[=+\-@＝＋－＠]|[\t\r\n])/
const negativeNumber = /^-[\d.]+(?:e[+-]?\d+)?$/

/** NULL is nothing, and an empty text a pair of quotes. @param {string | null} value @param {boolean} isNumber */
function cell(value, isNumber) {
  if (value === null) return ''
  if (isNumber && negativeNumber.test(value)) return value
  const text = formula.test(value) ? `'${value}` : value
  return /^$|[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text
}

/** The byte order mark tells a spreadsheet that the file is UTF-8. @param {Column[]} columns */
export const csvHeader = (columns) => `\ufeff${columns.map(({ name }) => cell(name, false)).join(',')}\r\n`

/** @param {Column[]} columns @param {(string | null)[][]} rows */
export function csvRows(columns, rows) {
  const isNumber = columns.map(({ type }) => isNumberType(type))
  return new Blob([rows.map((row) => `${row.map((value, i) => cell(value, isNumber[i])).join(',')}\r\n`).join('')])
}
