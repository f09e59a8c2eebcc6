import assert from 'node:assert/strict'
import { inTab, sql } from './browser.js'

const stored = (page) => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }, document.cookie, location.href]))

inTab('a role has only its privileges, and its own history', async (tab, page) => {
  await tab.run("CREATE USER reader PASSWORD 'sésame:1'; GRANT SELECT ON customers TO reader", 'Done')
  assert.doesNotMatch(await stored(page), /sésame/)
  await tab.click('Sign out')
  await tab.says('.signin p', /has no password here/)
  await tab.signIn('reader', 'wrong')
  await tab.says('.problem', /password authentication failed/)
  await tab.shoot('sign-in')
  await tab.signIn('reader', 'sésame:1')

  await tab.says('.schema h3:first-of-type ~ details', /^customers\|actors\|/)
  assert.equal(await tab.editor.inputValue(), '')
  await tab.run('SELECT * FROM orders')
  await tab.says('.problem', /permission denied/)
  await tab.click('History')
  await tab.says('.history code', 'SELECT * FROM orders')
  assert.doesNotMatch(await stored(page), new RegExp(`sésame|${Buffer.from('reader:sésame:1').toString('base64')}`))

  await tab.go('Storage')
  await tab.has('.lane', 4)
  await tab.click('Compact now')
  await tab.says('.problem', /permission denied/)
  await tab.go('Activity')
  await tab.says('[aria-label="Recent statements"] td:nth-child(2)', /^reader(\|reader)*$/)
  await tab.says('[aria-label="Loads"] .empty', /No recent load/)
  await tab.go('Actors')
  await tab.says('.figure', /only a superuser sees tablets/)
  await tab.go('Load')
  await page.locator('input[type=file]').setInputFiles({ name: 'a.csv', mimeType: 'text/csv', buffer: Buffer.from('a\n1\n') })
  await tab.says('form .empty', 'Your role may not create a table in this database.')
  await tab.shoot('few-privileges')

  await sql("ALTER USER reader PASSWORD 'changed'")
  await tab.go('Metrics')
  await tab.says('.banner', /no longer accepts/)
  await tab.click('Sign in again')
  await tab.says('.signin p', /has no password here/)
  await page.keyboard.press('Enter')
  await tab.says('.user', 'troupe')
})

inTab('a superuser with a password must give it', async (tab, page) => {
  await tab.says('.signin p', 'Sign in as you would for SQL.')
  await tab.signIn('troupe', 'hunter2')
  await tab.run('SELECT current_user')
  await tab.says('.grid tbody td:nth-child(2)', 'troupe')
  await page.reload()
  await tab.button('Sign in').waitFor()
}, { setUp: "ALTER USER troupe PASSWORD 'hunter2'" })
