import assert from 'node:assert/strict'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { chromium } from 'playwright-core'

export const { CONSOLE_URL: origin, SCRATCH: scratch, SCREENSHOTS: screenshots } = process.env
const patienceMs = 60_000

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    '--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic', '--disable-gpu', '--no-first-run',
    '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ],
})
after(() => browser.close())

/** Runs SQL as the superuser, and gives the rows as in "1 a; 2 NULL". */
export async function sql(text, { signal, database } = {}) {
  const response = await fetch(`${origin}/api/query`, {
    method: 'POST', signal, headers: { Authorization: `Basic ${btoa('troupe:')}` },
    body: JSON.stringify({ sql: text, values: 'text', database, application_name: 'tests' }),
  })
  const { rows, error } = await response.json()
  if (error) throw Object.assign(new Error(`${text}: ${error.message}`), { code: error.code })
  return rows.map((row) => row.map((value) => value ?? 'NULL').join(' ')).join('; ')
}

/** Waits until read gives what is wanted, or matches it. */
export async function until(read, wanted) {
  const began = Date.now()
  // Looking ever less often leaves a busy machine to the work that is awaited.
  for (; ; await sleep(30 + (Date.now() - began) / 8)) {
    const got = await read()
    try {
      return wanted instanceof RegExp ? assert.match(got, wanted) : assert.deepEqual(got, wanted)
    } catch (error) {
      if (Date.now() - began > patienceMs) throw error
    }
  }
}

/** Tab is the console as a user meets it. */
class Tab {
  constructor(page) {
    this.page = page
    this.editor = page.getByRole('textbox', { name: 'SQL' })
  }

  button = (name) => this.page.getByRole('button', { name, exact: true })
  click = (name) => this.button(name).click()
  go = (screen) => this.page.getByRole('navigation').getByRole('link', { name: screen }).click()
  visible = (selector) => this.page.locator(`${selector} >> visible=true`)
  texts = (selector) => this.visible(selector).allTextContents()
  says = (selector, wanted) => until(async () => (await this.texts(selector)).join('|'), wanted)
  has = (selector, count) => until(() => this.visible(selector).count(), count)
  focused = () => this.page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent)

  /** Has the visible screen read its data now, as it does when its tab comes to the front. */
  refresh = () => this.page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')))

  async run(text, status) {
    await this.editor.fill(text)
    await this.editor.press('Control+Enter')
    if (status) await this.says('.results .status', status)
  }

  async download() {
    const [download] = await Promise.all([this.page.waitForEvent('download'), this.click('Download CSV')])
    return readFile(await download.path(), 'utf8')
  }

  async signIn(user, password) {
    await this.page.getByLabel('User').fill(user)
    await this.page.getByLabel('Password').fill(password)
    await this.page.keyboard.press('Enter')
  }

  /** Takes a picture in each scheme, if any are wanted. */
  async shoot(name) {
    if (!screenshots) return
    for (const colorScheme of ['dark', 'light']) {
      await this.page.emulateMedia({ colorScheme })
      await this.page.screenshot({ path: join(screenshots, `${name}-${colorScheme}.png`), fullPage: true, animations: 'disabled', caret: 'initial' })
    }
  }
}

// Opening a tab costs more than most tests do, so they share one.
const page = await browser.newPage({ locale: 'en-US', timezoneId: 'Asia/Seoul' })
const tab = new Tab(page)
const faults = []
page.setDefaultTimeout(patienceMs)
page.on('pageerror', (error) => faults.push(error.stack))
// A refused statement is logged as a failed resource, and is no fault. A file of the page that is missing is one.
page.on('console', (message) => message.type() === 'error' && !message.location().url.includes('/api/') && faults.push(message.text()))
page.on('request', (request) => new URL(request.url()).origin !== origin && faults.push(`a request for ${request.url()}`))
await page.addInitScript(() => addEventListener('securitypolicyviolation', (event) => console.error(`${event.violatedDirective} was breached`)))

/** Runs a test on a fresh page. An error of the page, a breach of its policy or a request to another host fails it. */
export function inTab(name, use, { width = 1280, height = 800, animates = false, setUp } = {}) {
  test(name, async () => {
    if (setUp) await sql(setUp)
    await page.setViewportSize({ width, height })
    await page.emulateMedia({ reducedMotion: animates ? 'no-preference' : 'reduce' })
    try {
      await page.goto(origin)
      await use(tab, page)
    } catch (error) {
      await tab.shoot(`failed-${name.replace(/\W+/g, '-')}`)
      throw error
    } finally {
      await page.evaluate(() => sessionStorage.clear())
      assert.deepEqual(faults.splice(0), [])
    }
  })
}
