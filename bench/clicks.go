package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"
)

const clickRows = 10_000_000

// clickQueries are of ClickBench's kinds. Each fixes the order of all its rows.
var clickQueries = []string{
	"SELECT count(*) FROM clicks WHERE ad_network <> 0",
	"SELECT sum(ad_network), count(*), avg(screen_width) FROM clicks",
	"SELECT count(DISTINCT user_id) FROM clicks",
	"SELECT count(DISTINCT search_phrase) FROM clicks",
	"SELECT region_id, count(DISTINCT user_id) AS users FROM clicks GROUP BY 1 ORDER BY users DESC, 1 LIMIT 10",
	"SELECT region_id, sum(ad_network), count(*) AS views, avg(screen_width), count(DISTINCT user_id) FROM clicks GROUP BY 1 ORDER BY views DESC, 1 LIMIT 10",
	"SELECT phone_make, phone_model, count(DISTINCT user_id) AS users FROM clicks WHERE phone_model <> '' GROUP BY 1, 2 ORDER BY users DESC, 1, 2 LIMIT 10",
	"SELECT search_phrase, count(*) AS views FROM clicks WHERE search_phrase <> '' GROUP BY 1 ORDER BY views DESC, 1 LIMIT 10",
	"SELECT search_phrase, count(DISTINCT user_id) AS users FROM clicks WHERE search_phrase <> '' GROUP BY 1 ORDER BY users DESC, 1 LIMIT 10",
	"SELECT user_id, count(*) AS views FROM clicks GROUP BY 1 ORDER BY views DESC, 1 LIMIT 10",
	"SELECT user_id, extract(minute FROM event_time), search_phrase, count(*) AS views FROM clicks GROUP BY 1, 2, 3 ORDER BY views DESC, 1, 2, 3 LIMIT 10",
	"SELECT count(*) FROM clicks WHERE url LIKE '%" + logWord(6000) + "%'",
	"SELECT search_phrase, min(url), min(title), count(*) AS views, count(DISTINCT user_id) FROM clicks " +
		"WHERE title LIKE '%" + logWord(300) + "%' AND url NOT LIKE '%.org/%' AND search_phrase <> '' GROUP BY 1 ORDER BY views DESC, 1 LIMIT 10",
	"SELECT * FROM clicks WHERE url LIKE '%" + logWord(6000) + "%' ORDER BY event_time, view_id LIMIT 10",
	"SELECT search_phrase FROM clicks WHERE search_phrase <> '' ORDER BY search_phrase LIMIT 10",
	"SELECT site_id, avg(length(url)) AS mean, count(*) FROM clicks WHERE url <> '' GROUP BY 1 HAVING count(*) > 1000 ORDER BY mean DESC, 1 LIMIT 25",
	`SELECT regexp_replace(referrer, '^https?://(?:www\.)?([^/]+)/.*$', '\1') AS host, avg(length(referrer)) AS mean, count(*), min(referrer) FROM clicks ` +
		"WHERE referrer <> '' GROUP BY 1 HAVING count(*) > 1000 ORDER BY mean DESC, 1 LIMIT 25",
	"SELECT view_id, client_ip, count(*) AS views, sum(is_refresh), avg(screen_width) FROM clicks GROUP BY 1, 2 ORDER BY views DESC, 1, 2 LIMIT 10",
	"SELECT url, count(*) AS views FROM clicks GROUP BY 1 ORDER BY views DESC, 1 LIMIT 10",
	"SELECT traffic_source, search_engine, CASE WHEN search_engine = 0 AND ad_network = 0 THEN referrer ELSE '' END, url, count(*) AS views FROM clicks " +
		"WHERE site_id = 2 AND event_date BETWEEN DATE '2026-07-08' AND DATE '2026-07-21' AND is_refresh = 0 GROUP BY 1, 2, 3, 4 ORDER BY views DESC, 1, 2, 3, 4 LIMIT 10 OFFSET 1000",
}

func runClicks(ctx context.Context, c config) (*report, error) {
	rows := c.scaled(clickRows)
	s := suite{title: fmt.Sprintf("%d page views in %d columns", rows, len(clickColumns)), dir: suiteDir(c, "clicks")}
	var definitions []string
	for _, column := range clickColumns {
		definitions = append(definitions, column.name+" "+column.sqlType+" NOT NULL")
	}
	if err := s.generate("clicks", strings.Join(definitions, ", "), func(out *bufio.Writer) { writeClicks(out, rows) }); err != nil {
		return nil, err
	}
	s.ask(clickQueries)
	return s.run(ctx, c)
}
