// The page is in English, and SQL writes numbers with a point, so figures do too.
const plain = new Intl.NumberFormat('en', { maximumFractionDigits: 0 })
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })

/** @param {number} n */
export const count = (n) => plain.format(n)

/** @param {number} n */
export const compact = (n) => short.format(n)

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.005 ? '<1%' : `${Math.round(100 * share)}%`)

/** @param {number} n */
export function bytes(n) {
  const power = n < 1024 ? 0 : Math.min(Math.floor(Math.log2(n) / 10), 5)
  return `${rough.format(n / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][power]}`
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1) return `${ms.toFixed(2)} ms`
  if (ms < 999.5) return `${rough.format(ms)} ms`
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`
  const seconds = Math.floor(ms / 1000)
  const minutes = Math.floor(seconds / 60)
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

/** Gives a local time, with its date unless that is today's. @param {number} epochMs */
export function moment(epochMs) {
  const date = new Date(epochMs)
  const day = date.toDateString() === new Date().toDateString() ? '' : `${date.toLocaleDateString('en', { month: 'short', day: 'numeric' })} `
  return day + date.toTimeString().slice(0, 8)
}

/** @param {string} text @param {number} length */
export const clipped = (text, length) => (text.length > length ? `${text.slice(0, length).replace(/\p{Surrogate}$/u, '')}…` : text)

/** @param {string} text @param {number} length */
export const oneLine = (text, length) => clipped(clipped(text, 20 * length).trim().replace(/\s+/g, ' '), length)

/** Shortens the name of a type as SQL allows. @param {string} type */
export const shortType = (type) =>
  type.replace(/^timestamp(\(\d\))? with time zone/, 'timestamptz$1').replace(' without time zone', '').replace('character varying', 'varchar')

/** @param {string} type */
export const isNumberType = (type) => /^(tinyint|smallint|integer|bigint|largeint|real|double precision|numeric)[^[]*$/.test(type)

/** @param {string} type */
export const isTimeType = (type) => /^(date|timestamp)[^[]*$/.test(type)
