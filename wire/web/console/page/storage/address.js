import { shownName } from '../lib/catalog.js'
import { h } from '../lib/dom.js'

/** Gives the link to a table's picture. @param {{schema: string, name: string}} table */
export const addressOf = ({ schema, name }) => `#storage/${new URLSearchParams({ schema, table: name })}`

/** @param {string} argument What follows the slash. */
export function tableAt(argument) {
  const parts = new URLSearchParams(argument)
  return { schema: parts.get('schema') ?? '', name: parts.get('table') ?? '' }
}

/** @param {string} schema @param {string} name */
export const tableLink = (schema, name) => h('a', { href: addressOf({ schema, name }) }, shownName({ schema, name }))
