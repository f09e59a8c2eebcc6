package logical

import (
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

func TestShow(t *testing.T) {
	for connection, want := range map[string]string{
		"host=127.0.0.1 port=1 user=u password=sesame dbname=shop":                        "host=127.0.0.1 port=1 dbname=shop user=u",
		`host = 127.0.0.1 port=1 user='it\'s me' password='open sesame' options='-c a=b'`: `host=127.0.0.1 port=1 dbname='it\'s me' user='it\'s me'`,
		"postgresql://u:sesame%40@127.0.0.1:1,127.0.0.1:2/shop?sslmode=prefer":            "host=127.0.0.1,127.0.0.1 port=1,2 dbname=shop user=u",
		"postgres://127.0.0.1:1/shop?user=u&password=sesame":                              "host=127.0.0.1 port=1 dbname=shop user=u",
	} {
		got, err := Dialer{}.Show(connection)
		check(t, err)
		equal(t, got, want)
	}
}

func TestAMalformedConnectionStringKeepsItsPassword(t *testing.T) {
	const at = "host=127.0.0.1 port=1 "
	for connection, phrase := range map[string]string{
		at + "password='sesame":                            "cannot be parsed",
		at + "password=open sesame user=u":                 "cannot be parsed",
		at + "password=open sesame=seed":                   "unknown option",
		at + "dbname= password=sesame":                     "before its password",
		at + "user=upassword=sesame":                       "before its password",
		at + "options= password=sesame":                    "before its password",
		at + "dbname=shop;Password=sesame":                 "before its password",
		at + "sslmode=always password=sesame":              "sslmode",
		at + "sslrootcert= password=sesame":                "sslrootcert",
		at + "target_session_attrs= password=sesame":       "target_session_attrs",
		"host=127.0.0.1 port= password=sesame":             "its port",
		"postgres://u:open@sesame@127.0.0.1:1/shop":        "%40",
		"postgres://u:12/sesame@127.0.0.1:1/shop":          "%2F",
		"postgres://u:12/a?sesame=@127.0.0.1:1/shop":       "unknown option",
		"postgres://u:sesame%zz@127.0.0.1:1/shop":          "cannot be parsed",
		"postgres://127.0.0.1:1/shop?password=open&sesame": "cannot be parsed",
		"mysql://u:sesame@127.0.0.1:1/shop?tls=true":       "unknown option",
	} {
		t.Run(connection, func(t *testing.T) {
			_, err := Dialer{}.Show(connection)
			fails(t, err, sqlerr.SyntaxError, phrase)
		})
	}
	for connection, option := range map[string]string{at + "usr=u password=sesame": `"usr"`, at + "password=sesame keepalives=1": `"keepalives"`} {
		_, err := Dialer{}.Show(connection)
		fails(t, err, sqlerr.FeatureNotSupported, option)
	}
}
