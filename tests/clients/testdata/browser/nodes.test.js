// This has a cluster of its own: node1 leads, node3 has stopped, and node4 observes. The console is node1's.
import { inTab, sql } from './browser.js'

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
