// This has a cluster of its own: node1 leads, node3 has stopped, and node4 observes. The console is node1's.
import assert from 'node:assert/strict'
import { inTab, sql } from './browser.js'

inTab('subscriptions show their state, lag, copies and errors', async (tab, page) => {
  const row = (n) => `[aria-label="Subscriptions"] tr:nth-child(${n}) td`
  await tab.go('Activity')
  await tab.says(row(1), '<b>crm</b>dbname=shop|retrying<img src=x> is away\nStart it.||0|0')
  await tab.says(row(2), 'archivedbname=shop|copying33%||1 of 3|0')
  await tab.says(row(3), /^shopdbname=shop\|followingLast error, at .*: the source has restartedtable public.returns is new\|none\|0\|1,234$/)
  await tab.says(row(4), /^stockdbname=shop\|pausedthe source has .* again\.\|2 h \d+ min · 3 MiB\|/)
  await tab.says('[aria-label="Tables being copied"] td:is(:nth-child(1), :nth-child(3), :nth-child(n+5))',
    'orders|copying25%|250,000|1,000,000|<i>items</i>|waiting|0||users|copied|500,000|480,000')
  await tab.shoot('subscriptions')
  await page.setViewportSize({ width: 375, height: 700 })
  await tab.shoot('narrow-subscriptions')
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375)
})

inTab('the nodes show, also once the majority is lost', async (tab, page) => {
  await tab.go('Nodes')
  await tab.says('.figure strong', '3 of 4|node1|0')
  await tab.says('[aria-label="Members"] td:nth-child(-n+3)',
    'node1 this one|leader|alive|node2|follower|alive|node3|follower|not heard|node4|observer|alive')
  await tab.says('[aria-label="Members"] tr:nth-child(3) td:nth-child(4)', '0')
  await tab.shoot('nodes')

  // This has the test's other half stop node2.
  await sql('CREATE ROLE stop_another')
  await tab.says('.figure', /^Nodes alive2 of 4.*LeaderNone.*MajorityLost/)
  await page.reload()
  await tab.says('.figure', /MajorityLost/)
  await tab.shoot('nodes-lost')
})
