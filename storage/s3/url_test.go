package s3_test

import (
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/s3"
)

func TestURLs(t *testing.T) {
	for text, want := range map[string]s3.Location{
		"s3://bucket":                                      {Bucket: "bucket"},
		"S3://bucket/":                                     {Bucket: "bucket"},
		" s3://bucket/a \r\n":                              {Bucket: "bucket", Prefix: "a/"},
		"s3://my.bucket/a/b%20c/?region=x":                 {Bucket: "my.bucket", Prefix: "a/b c/", Region: "x"},
		"s3://bucket/a?endpoint=http://127.0.0.1:8333/":    {Bucket: "bucket", Prefix: "a/", Endpoint: "http://127.0.0.1:8333"},
		"s3://bucket?endpoint=https%3A%2F%2F%5B::1%5D:443": {Bucket: "bucket", Endpoint: "https://[::1]:443"},
	} {
		if got, err := s3.ParseURL(text); got != want || err != nil {
			t.Errorf("%s: got %#v and %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"bucket/a":                                          "must begin with s3://",
		"s3:bucket":                                         "must begin with s3://",
		"s3:///a":                                           "needs a bucket",
		"s3://localhost:8333/bucket":                        "needs a bucket",
		"s3://key:hunter2@bucket":                           "takes no keys",
		"s3://key:hunter2/x@bucket":                         "takes no keys",
		"s3://bucket/100%":                                  "%25",
		"s3://bucket/a#b":                                   "%23",
		"s3://bucket/a//b":                                  `"//"`,
		"s3://bucket/../b":                                  `".."`,
		"s3://bucket?secret=hunter2":                        `no parameter "secret"`,
		"s3://bucket?region=a&region=b":                     "region twice",
		"s3://bucket?region=":                               "needs a region",
		"s3://bucket?region=a;b":                            "malformed parameters",
		"s3://bucket?endpoint=127.0.0.1:8333":               "needs an endpoint",
		"s3://bucket?endpoint=http://127.0.0.1/path":        "needs an endpoint",
		"s3://bucket?endpoint=http://key:hunter2@127.0.0.1": "needs an endpoint",
		"s3://bucket/" + strings.Repeat("a", 1000):          "too long",
	} {
		_, err := s3.ParseURL(text)
		if !sqlerr.Is(err, sqlerr.InvalidParameterValue) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
