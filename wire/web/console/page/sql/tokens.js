/** @typedef {'space' | 'comment' | 'string' | 'name' | 'number' | 'word' | 'symbol'} TokenKind */
/** @typedef {{kind: TokenKind, text: string, start: number}} Token */

// What is left open runs to the end, as it does while one types.
/** @type {[TokenKind, RegExp][]} */
const patterns = [
  ['space', /[ \t\n\r\f\v]+/y],
  ['comment', /--[^\n\r]*/y],
  ['string', /e'[^'\\]*(?:(?:\\[^]|'')[^'\\]*)*'?/iy],
  ['string', /'[^']*(?:''[^']*)*'?/y],
  ['string', /(\$(?:[a-zA-Z_\x80-\uffff][\w\x80-\uffff]*)?\$)[^]*?(?:\1|$)/y],
  ['name', /"[^"]*(?:""[^"]*)*"?|`[^`]*`?/y],
  ['number', /(?:\d[\d_]*\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy],
  ['word', /[a-z_\x80-\uffff][\w$\x80-\uffff]*/iy],
]

/** Cuts SQL into tokens that cover all of it. @param {string} sql */
export function* tokenize(sql) {
  for (let start = 0; start < sql.length;) {
    const token = tokenAt(sql, start)
    yield token
    start += token.text.length
  }
}

/** @param {string} sql @param {number} start @returns {Token} */
function tokenAt(sql, start) {
  if (sql.startsWith('/*', start)) return { kind: 'comment', text: sql.slice(start, commentEnd(sql, start)), start }
  for (const [kind, pattern] of patterns) {
    pattern.lastIndex = start
    if (pattern.test(sql)) return { kind, text: sql.slice(start, pattern.lastIndex), start }
  }
  return { kind: 'symbol', text: sql[start], start }
}

/** Comments nest. @param {string} sql @param {number} start */
function commentEnd(sql, start) {
  const bracket = /\/\*|\*\//g
  bracket.lastIndex = start
  for (let depth = 0, found; (found = bracket.exec(sql));) {
    depth += found[0] === '/*' ? 1 : -1
    if (depth === 0) return bracket.lastIndex
  }
  return sql.length
}

/** These are coloured. The list leaves out keywords that are common as names of columns. */
export const keywords = new Set(`
  add admin aggregate all alter analyze and any array as asc backup begin between both buckets by cascade case cast check collate column commit
  compact conflict constraint copy create cross cube current_date current_time current_timestamp current_user database default delete desc
  describe distinct distributed do drop duplicate else end except exists explain false fetch filter for force foreign from full grant group
  grouping having if ilike in index inner insert intersect interval into is join key lateral leading left like limit matched materialized
  merge natural not nothing null nulls offset on only or order outer over partition primary properties recursive references rename
  returning revoke right rollback rollup schema select set show some table tables then to trailing true truncate union unique update use
  user using values view when where window with within`.trim().split(/\s+/))

/** @param {string} name */
export const needsQuotes = (name) => !/^[a-z_][a-z0-9_]*$/.test(name) || keywords.has(name)
