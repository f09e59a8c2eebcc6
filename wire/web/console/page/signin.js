import { anyStaleness, Connection } from './lib/connection.js'
import { h } from './lib/dom.js'
import { tabStore } from './lib/store.js'
import { field, problem } from './lib/widgets.js'

// This is the name of the superuser and of the first database.
const first = 'troupe'

/**
 * Resolves once the server has accepted a user. The password stays in memory, so a reload asks for it again.
 * @returns {Promise<Connection>}
 */
export async function signIn() {
  const user = tabStore.get('user') ?? first
  const database = tabStore.get('database') ?? first
  const isOpen = await takesUsersAtTheirWord()
  if (isOpen && !tabStore.get('asks')) {
    const connection = await connect(user, '', database).catch(() => undefined)
    if (connection) return connection
  }
  return new Promise((resolve) => showForm(user, database, isOpen, resolve))
}

/** Loading the page anew forgets the password and every result, and ends what is running. */
export function signOut() {
  tabStore.clear()
  tabStore.set('asks', 'yes')
  location.reload()
}

/** Asking, unlike trying an empty password, leaves no failed login in the server's log. */
async function takesUsersAtTheirWord() {
  try {
    /** @type {{open: boolean}} */
    const answer = await (await fetch('console/login')).json()
    return answer.open
  } catch {
    return false
  }
}

/** @param {string} user @param {string} password @param {string} database */
async function connect(user, password, database) {
  const connection = new Connection(user, password, database)
  await connection.rows('SELECT 1', [], anyStaleness)
  tabStore.set('user', user)
  tabStore.set('database', database)
  tabStore.set('asks', password && 'yes')
  return connection
}

/** @param {string} lastUser @param {string} lastDatabase @param {boolean} isOpen @param {(connection: Connection) => void} done */
function showForm(lastUser, lastDatabase, isOpen, done) {
  const user = h('input', { value: lastUser, required: true, autocomplete: 'username', autocapitalize: 'off', spellcheck: 'false' })
  const password = h('input', { type: 'password', autocomplete: 'current-password' })
  const database = h('input', { value: lastDatabase, required: true, autocapitalize: 'off', spellcheck: 'false' })
  const outcome = h('div')
  const form = h('form', { class: 'card' },
    h('h1', { class: 'brand' }, h('img', { src: 'console/icon.svg', alt: '' }), 'Troupe'),
    h('p', { class: 'muted' }, 'Sign in as you would for SQL.', isOpen && ` The superuser, ${first}, has no password here.`),
    field('User', user), field('Password', password), field('Database', database), outcome,
    h('button', { class: 'primary' }, 'Sign in'))
  form.addEventListener('submit', (event) => {
    event.preventDefault()
    connect(user.value, password.value, database.value).then(done, (error) => {
      outcome.replaceChildren(problem(error))
      password.select()
    })
  })
  document.body.replaceChildren(h('main', { class: 'signin' }, form))
  password.focus()
}
