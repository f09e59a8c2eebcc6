package pg_test

import (
	"slices"
	"testing"

	"github.com/jackc/pgproto3/v2"
)

const version3 = 3 << 16

func TestStartupDeclinesEncryptionAndReportsSettings(t *testing.T) {
	c := serve(t).dial()
	for _, request := range []message{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}} {
		answer, err := c.send(request).chunks.Next(1)
		if err != nil || string(answer) != "N" {
			t.Fatalf("%T got %q, %v", request, answer, err)
		}
	}
	c.send(startup(version3, "user", "troupe", "database", "troupe", "application_name", "tests", "client_encoding", "'utf-8'"))
	c.expect("AuthenticationOk")
	reported := c.skipTo("Key")
	for _, want := range []string{
		"application_name=tests", "client_encoding=UTF8", "DateStyle=ISO, MDY", "integer_datetimes=on", "standard_conforming_strings=on",
	} {
		if !slices.Contains(reported, want) {
			t.Errorf("%q is not among %q", want, reported)
		}
	}
	c.expect("Ready")
	c.send(query("SET application_name = 'other'")).expect("SET", "application_name=other", "Ready")
	c.send(query("SET application_name = 'other'")).expect("SET", "Ready")
	c.send(&pgproto3.Terminate{}).expect("Closed")
}

func TestStartupNegotiatesDown(t *testing.T) {
	s := serve(t)
	s.dial().send(startup(version3+2, "user", "troupe")).
		expect(`Negotiate "\x00\x03\x00\x00\x00\x00\x00\x00"`, "AuthenticationOk")
	s.dial().send(startup(version3, "user", "troupe", "_pq_.x", "on")).
		expect(`Negotiate "\x00\x03\x00\x00\x00\x00\x00\x01_pq_.x\x00"`, "AuthenticationOk")
}

func TestStartupRefusals(t *testing.T) {
	s := serve(t)
	for packet, want := range map[raw]string{
		startup(4<<16, "user", "troupe"):                        "FATAL 0A000 unsupported frontend protocol 4.0*",
		startup(version3):                                       "FATAL 28000 no PostgreSQL user name*",
		startup(version3, "user", "nobody"):                     "FATAL 28000*",
		startup(version3, "user", "troupe", "database", "none"): "FATAL 3D000*",
		startup(version3, "user", "troupe", "colour", "red"):    "FATAL 42704*",
		startup(version3, "user", "\xff"):                       "FATAL 22021*",
		framed("", word(version3)+"user\x00troupe"):             "FATAL 08P01*",
		framed("", word(80877102)):                              "FATAL 08P01*",
		raw(word(10001)):                                        "FATAL 08P01*",
		raw(word(3)):                                            "FATAL 08P01*",
		"GET / HTTP/1.1\r\n\r\n":                                "FATAL 08P01*",
	} {
		s.dial().send(packet).expect(want, "Closed")
	}
}

func TestMalformedMessagesCostOneConnection(t *testing.T) {
	s := serve(t)
	bystander := s.connect()
	for _, m := range []raw{
		framed("?", ""), framed("p", "secret\x00"),
		raw("Q" + word(3)), raw("Q" + word(-1)), raw("Q" + word(64<<20+5)), raw("E" + word(10005)), raw("d" + word(-1)),
		framed("Q", ""), framed("Q", "SELECT 1"), framed("Q", "SELECT\x001\x00"),
		framed("P", "name"), framed("P", "\x00SELECT 1\x00\x00\x02"),
		framed("B", "\x00\x00\x00\x00\x00\x01"+word(-2)), framed("B", "\x00\x00\x00\x00\x00\x01"+word(100)),
		framed("D", ""), framed("E", "\x00"), framed("C", "Sx"), framed("S", "x"),
	} {
		s.connect().send(m).expect("FATAL 08P01*", "Closed")
	}
	bystander.send(framed("F", "")).expect("ERROR 0A000*", "Ready")
	bystander.send(query("SELECT 1 AS a")).expect("Columns a:23", "Row 1", "SELECT 1", "Ready")
}
