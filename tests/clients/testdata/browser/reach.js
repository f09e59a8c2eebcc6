import assert from 'node:assert/strict'
import { inTab } from './browser.js'

inTab('the keyboard reaches everything', async (tab, page) => {
  /** Presses a key until a control has the focus, which must show. */
  async function reach(name, key = 'Tab') {
    for (let presses = 0; !name.test(await tab.focused()); presses++) {
      assert.ok(presses < 40, `${name} is out of reach`)
      await page.keyboard.press(key)
    }
    assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), 'solid')
  }
  await tab.says('.welcome', /Draw a chart/)
  await page.keyboard.type('SELECT status, count(*) FROM orders GROUP BY 1 ORDER BY 1')
  await page.keyboard.press('Tab')
  assert.match(await tab.focused(), /^Run/)
  await page.keyboard.press('Enter')
  await tab.says('.results .status', '4 rows')
  await reach(/^Chart$/)
  await page.keyboard.press('Space')
  await reach(/^A bar chart of count by status/)
  await page.keyboard.press('ArrowRight')
  await tab.says('.chart [aria-live]', 'delivered: count 8,571')
  await tab.shoot('keyboard')
  await reach(/^customers$/)
  await page.keyboard.press('Enter')
  await tab.button('Preview').waitFor()
  await reach(/^Preview$/)
  await page.keyboard.press('Enter')
  await tab.says('.results .status', '100 rows')
  await reach(/^Storage$/, 'Shift+Tab')
  await page.keyboard.press('Enter')
  await tab.has('.lane', 4)
  await reach(/^Version/)
  await page.keyboard.press('ArrowDown')
  await page.keyboard.press('End')
  await tab.says('.tip', /\d+ rows, none marked/)
  await page.keyboard.press('Escape')
  await tab.has('.tip', 0)
})

inTab('each screen fits a narrow window, and names its controls', async (tab, page) => {
  async function check(name) {
    await tab.shoot(`narrow-${name}`)
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, name)
    assert.doesNotMatch(await page.locator('body').ariaSnapshot(), /^ *- (button|link|textbox|searchbox|combobox|checkbox|img|progressbar)(:|$| \[)/m, name)
  }
  await tab.says('.welcome', /Draw a chart/)
  await check('welcome')
  await tab.run('SELECT placed::date AS day, count(*) AS orders, sum(amount) AS revenue FROM orders GROUP BY 1 ORDER BY 1', /rows$/)
  await check('table')
  await tab.click('Chart')
  await tab.has('polyline', 1)
  await check('chart')
  await tab.click('Explain')
  await tab.has('.slowest', 1)
  await check('plan')
  await tab.go('Load')
  await page.locator('input[type=file]').setInputFiles({ name: 'cities.csv', mimeType: 'text/csv', buffer: Buffer.from('city,people\nOslo,700000\n') })
  await tab.button('Load').waitFor()
  await check('load')
  await tab.go('Storage')
  await page.getByRole('combobox', { name: 'Table', exact: true }).selectOption('positions')
  await tab.has('.lane', 3)
  await check('storage')
  for (const [screen, sign] of [['Activity', '[aria-label="Recent statements"] tbody'], ['Metrics', '.graphs .levels'], ['Actors', '.actors'], ['Nodes', '[aria-label="One node"]']]) {
    await tab.go(screen)
    await tab.visible(sign).first().waitFor()
    await check(screen.toLowerCase())
  }
}, { width: 375, height: 700 })
