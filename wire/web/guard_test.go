package web_test

import (
	"io"
	"strings"
	"testing"
)

func TestOtherOriginsAreKeptOut(t *testing.T) {
	s := serve(t, plainTable)
	const insert = "INSERT INTO t VALUES (1, 'a')"
	for _, headers := range [][]string{
		{"Origin:https://page.example"}, {"Origin:null"}, {"Origin:"}, {"Origin:http://127.0.0.1:1"}, {"Origin:ftp://" + s.addr},
		{"Origin:http://" + s.addr + ".page.example"}, {"Origin:http://" + s.addr, "Origin:https://page.example"},
		{"Sec-Fetch-Site:cross-site"}, {"Sec-Fetch-Site:same-site"}, {"Sec-Fetch-Site:cross-site", "Origin:http://" + s.addr},
		{"Sec-Fetch-Site:same-origin", "Origin:null"}, {"Sec-Fetch-Site:none", "Origin:https://page.example"},
		{"Sec-Fetch-Site:cross-site", "Sec-Fetch-Mode:navigate", "Sec-Fetch-Dest:iframe"},
		{"Host:page.example:8030"}, {"Host:localhost.page.example"}, {"Host:192.0.2.1:8030"}, {"Host:0.0.0.0"},
		{"Host:page.example", "Origin:http://page.example", "Sec-Fetch-Site:same-origin"},
	} {
		s.says(s.ask(insert, headers...), 403, "not served")
		s.says(s.load("1\ta", headers...), 403, "not served")
		for _, route := range []string{"GET /", "GET /healthz", "GET /api/troupe/t/_schema", "POST /api/infer", "OPTIONS /api/query", "GET /nothing"} {
			method, path, _ := strings.Cut(route, " ")
			s.says(s.call(method, path, nil, headers...), 403, `{"error":{"code":"42501"`)
		}
	}
	link := []string{"Sec-Fetch-Site:cross-site", "Sec-Fetch-Mode:navigate", "Sec-Fetch-Dest:document"}
	s.says(s.ask(insert, link...), 403, "not served")
	s.says(s.call("GET", "/api/troupe/t/_schema", nil, link...), 403, "not served")
	s.says(s.call("GET", "/", nil, append(link, "as:")...), 200, "Troupe")
	s.says(s.call("GET", "/healthz", nil, append(link, "as:")...), 200, "ok")
	s.expect("SELECT count(*) FROM t", "0")
}

func TestOwnOriginIsServed(t *testing.T) {
	s := serve(t, plainTable)
	admits := func(headers ...string) {
		t.Helper()
		s.says(s.ask("SELECT 1", headers...), 200, "SELECT 1")
		s.succeeds(s.load("1\ta", headers...))
	}
	admits("Origin:http://" + s.addr)
	admits("Origin:http://"+s.addr, "Sec-Fetch-Site:same-origin")
	admits("Host:LocalHost:8030", "Origin:http://localhost:8030")
	admits("Host:[::1]:8030")

	probe := s.begin("Content-Length: 0")
	probe.answer()
	io.WriteString(probe, "GET /healthz HTTP/1.0\r\n\r\n")
	s.says(probe.answer(), 200, "ok")

	s.query("ALTER ROLE troupe PASSWORD 'secret'")
	const as = "as:troupe:secret"
	admits(as, "Host:db.example:8030")
	// Behind a proxy that ends TLS, and may change the Host.
	admits(as, "Host:db.example", "Origin:https://db.example")
	admits(as, "Origin:https://db.example", "Sec-Fetch-Site:same-origin")
	s.says(s.ask("SELECT 1", as, "Host:db.example", "Origin:https://page.example"), 403, "another origin")
}
