package main

import (
	"bufio"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	clickSites = 6000
	clickSpan  = 31 * 24 * time.Hour
	// openVisits take turns, so the views of one are near each other but not side by side.
	openVisits = 64
	// A visit ends after each view with this chance.
	leavePercent = 25
)

var clickStart = time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)

// scope is what a column's value depends on.
type scope int

const (
	ofUser scope = iota
	ofSite
	ofVisit
	ofPage
	// ofReferrer is the page before, or for a visit's first view one of another site.
	ofReferrer
	ofView
	scopes
)

// pageView is a row.
type pageView struct {
	draws                        [scopes]draw
	site, pageSite, referrerSite int
	at                           time.Time
}

type clickColumn struct {
	name, sqlType string
	scope         scope
	write         clickValue
}

// clickValue appends a field, given a draw that is the column's own.
type clickValue func(line []byte, d draw, v *pageView) []byte

var clickColumns = slices.Concat(
	clickColumnsOf("view_id", "BIGINT", ofView, anyID),
	clickColumnsOf("user_id", "BIGINT", ofUser, anyID),
	clickColumnsOf("visit_id", "BIGINT", ofVisit, anyID),
	clickColumnsOf("site_id", "INT", ofSite, func(line []byte, _ draw, v *pageView) []byte { return appendInt(line, v.site) }),
	clickColumnsOf("event_date", "DATE", ofView, timeAs(time.DateOnly, 1)),
	clickColumnsOf("event_time", "TIMESTAMP", ofView, timeAs(time.DateTime, 1)),
	clickColumnsOf("client_time local_time", "TIMESTAMP", ofUser, timeAs(time.DateTime, 86400)),
	clickColumnsOf("url", "TEXT", ofPage, address),
	clickColumnsOf("title", "TEXT", ofPage, words(3, 9)),
	clickColumnsOf("referrer", "TEXT", ofReferrer, sometimes(80, `""`, referrer)),
	clickColumnsOf("original_url", "TEXT", ofPage, sometimes(10, `""`, address)),
	clickColumnsOf("url_hash", "BIGINT", ofPage, anyID),
	clickColumnsOf("referrer_hash", "BIGINT", ofReferrer, anyID),
	clickColumnsOf("search_phrase", "TEXT", ofReferrer, sometimes(14, `""`, words(1, 4))),
	clickColumnsOf("client_ip remote_ip", "INT", ofUser, uniform(1<<31)),
	clickColumnsOf("region_id network_id", "INT", ofUser, skewed(9000)),
	clickColumnsOf("url_region url_category", "INT", ofPage, skewed(3000)),
	clickColumnsOf("referrer_region referrer_category", "INT", ofReferrer, skewed(3000)),
	clickColumnsOf("screen_width screen_height window_width window_height", "SMALLINT", ofUser, func(line []byte, d draw, _ *pageView) []byte {
		return appendInt(line, 320+draw(0).of(d.skewed(400)).below(2240))
	}),
	clickColumnsOf("os browser browser_major browser_minor color_depth time_zone script_version engine_version age_band income_band interests device_memory cores", "SMALLINT", ofUser, skewed(60)),
	clickColumnsOf("language country currency", "TEXT", ofUser, oneOf(150)),
	clickColumnsOf("phone_make", "SMALLINT", ofUser, sometimes(7, "0", skewed(40))),
	clickColumnsOf("phone_model", "TEXT", ofUser, sometimes(7, `""`, oneOf(160))),
	clickColumnsOf("charset site_theme", "TEXT", ofSite, oneOf(12)),
	clickColumnsOf("site_class site_plan", "SMALLINT", ofSite, skewed(5)),
	clickColumnsOf("traffic_source connection_type", "SMALLINT", ofVisit, skewed(10)),
	clickColumnsOf("search_engine", "SMALLINT", ofVisit, sometimes(14, "0", skewed(90))),
	clickColumnsOf("ad_network social_network", "SMALLINT", ofVisit, sometimes(2, "0", skewed(20))),
	clickColumnsOf("utm_source utm_medium utm_campaign ad_service ad_campaign from_tag social_action experiment", "TEXT", ofVisit, sometimes(3, `""`, oneOf(2000))),
	clickColumnsOf("utm_content utm_term ad_id", "TEXT", ofVisit, sometimes(2, `""`, words(1, 3))),
	clickColumnsOf("ad_click_id", "BIGINT", ofVisit, sometimes(2, "0", anyID)),
	clickColumnsOf("has_cookies has_scripts has_storage", "SMALLINT", ofUser, sometimes(97, "0", one)),
	clickColumnsOf("is_mobile is_tablet is_robot blocks_ads is_signed_in", "SMALLINT", ofUser, sometimes(8, "0", one)),
	clickColumnsOf("is_refresh is_link is_download is_bounce is_event is_framed is_cached is_artificial is_conversion", "SMALLINT", ofView, sometimes(6, "0", one)),
	clickColumnsOf("dns_ms connect_ms request_ms response_ms fetch_ms paint_ms layout_ms input_ms", "INT", ofView, sometimes(40, "0", skewed(5000))),
	clickColumnsOf("history_length scroll_depth", "SMALLINT", ofView, skewed(100)),
	clickColumnsOf("http_error script_errors", "SMALLINT", ofView, sometimes(1, "0", skewed(500))),
	clickColumnsOf("window_id", "INT", ofVisit, uniform(1<<31)),
	clickColumnsOf("order_cents", "BIGINT", ofView, sometimes(1, "0", skewed(1_000_000))),
	clickColumnsOf("order_id parameters", "TEXT", ofView, sometimes(1, `""`, words(2, 6))),
	clickColumnsOf("order_currency", "TEXT", ofSite, oneOf(8)),
)

func clickColumnsOf(names, sqlType string, s scope, write clickValue) (columns []clickColumn) {
	for name := range strings.FieldsSeq(names) {
		columns = append(columns, clickColumn{name, sqlType, s, write})
	}
	return columns
}

func appendInt(line []byte, n int) []byte { return strconv.AppendInt(line, int64(n), 10) }

func anyID(line []byte, d draw, _ *pageView) []byte { return appendInt(line, int(d>>1)) }

func one(line []byte, _ draw, _ *pageView) []byte { return append(line, '1') }

func uniform(n int) clickValue {
	return func(line []byte, d draw, _ *pageView) []byte { return appendInt(line, d.below(n)) }
}

func skewed(n int) clickValue {
	return func(line []byte, d draw, _ *pageView) []byte { return appendInt(line, d.skewed(n)) }
}

func oneOf(n int) clickValue {
	return func(line []byte, d draw, _ *pageView) []byte { return append(line, vocabulary()[d.skewed(n)]...) }
}

func words(fewest, most int) clickValue {
	return func(line []byte, d draw, _ *pageView) []byte {
		return d.appendWords(line, fewest+d.below(most-fewest+1), ' ')
	}
}

func sometimes(percent int, otherwise string, value clickValue) clickValue {
	return func(line []byte, d draw, v *pageView) []byte {
		if d.chance(percent) {
			return value(line, d.of(0), v)
		}
		return append(line, otherwise...)
	}
}

// timeAs is the view's time by a clock that is ahead by less than the given seconds.
func timeAs(layout string, seconds int) clickValue {
	return func(line []byte, d draw, v *pageView) []byte {
		return v.at.Add(time.Duration(d.below(seconds))*time.Second).AppendFormat(line, layout)
	}
}

func address(line []byte, _ draw, v *pageView) []byte {
	return appendAddress(line, v.site, v.draws[ofPage])
}

func referrer(line []byte, _ draw, v *pageView) []byte {
	return appendAddress(line, v.referrerSite, v.draws[ofReferrer])
}

func appendAddress(line []byte, site int, page draw) []byte {
	line = append(line, [...]string{"https://www.", "https://", "http://", "https://shop."}[site%4]...)
	line = append(line, vocabulary()[vocabularyWords-1-site]...)
	line = append(line, [...]string{".com/", ".org/", ".net/"}[site%3]...)
	line = page.appendWords(line, 2+page.below(4), '/')
	line = page.of(-2).appendWords(append(line, '/'), 1+page.of(-3).below(5), '-')
	if page.chance(60) {
		line = appendInt(append(line, "?item="...), page.of(-4).below(100_000_000))
	}
	return line
}

// writeClicks writes views in order of time. There is about one user for every six, and one page for every four.
func writeClicks(out *bufio.Writer, rows int) {
	var visits [openVisits]pageView
	for row := range rows {
		d := draw(1).of(row)
		v := &visits[d.below(openVisits)]
		if v.at.IsZero() || d.chance(leavePercent) {
			v.begin(d.of(0), rows)
		}
		v.turnPage(d.of(1), rows)
		v.at = clickStart.Add(clickSpan / time.Duration(rows) * time.Duration(row))
		line := out.AvailableBuffer()
		for i, column := range clickColumns {
			line = append(column.write(line, v.draws[column.scope].of(i), v), ',')
		}
		line[len(line)-1] = '\n'
		out.Write(line)
	}
}

func (v *pageView) begin(d draw, rows int) {
	user := d.of(0).below(rows / 2)
	if d.chance(20) {
		user = d.of(0).skewed(rows / 2)
	}
	v.draws[ofUser], v.draws[ofVisit] = draw(2).of(user), d
	v.site = d.of(1).skewed(clickSites)
	v.turnPage(d.of(2), rows) // The page that led here.
	v.site = d.of(3).skewed(clickSites)
	v.draws[ofSite] = draw(3).of(v.site)
}

// turnPage goes to a page of the visit's site. Larger sites have more.
func (v *pageView) turnPage(d draw, rows int) {
	v.draws[ofReferrer], v.referrerSite = v.draws[ofPage], v.pageSite
	v.draws[ofPage], v.pageSite = draw(4).of(v.site).of(d.skewed(rows/(v.site+1)+1)), v.site
	v.draws[ofView] = d
}
