package s3

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Location is a prefix of a bucket.
type Location struct {
	Bucket string
	// Prefix is empty, or ends with a slash.
	Prefix string
	// Endpoint and Region are empty unless the URL gives them.
	Endpoint, Region string
}

// String returns the URL without its parameters.
func (l Location) String() string { return strings.TrimSuffix(l.Path(""), "/") }

// Path returns what messages call an object.
func (l Location) Path(name string) string { return "s3://" + l.Bucket + "/" + l.Prefix + name }

// IsURL reports whether a text is meant as the URL of a Location.
func IsURL(text string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(text)), "s3:")
}

// maxPrefixBytes leaves room for a name within the 1,024 bytes of a key.
const maxPrefixBytes = 900

var (
	bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
	regionName = regexp.MustCompile(`^[\w.-]{1,64}$`)
)

// ParseURL reads s3://bucket/prefix?endpoint=…&region=…. Its errors repeat no value, since one may be a secret.
func ParseURL(text string) (Location, error) {
	text = strings.TrimSpace(text) // A space that belongs to the prefix is written %20.
	u, err := url.Parse(text)
	switch {
	case !strings.HasPrefix(strings.ToLower(text), "s3://"):
		return Location{}, invalidURL("must begin with s3://")
	case err == nil && u.User != nil:
		return Location{}, invalidURL("takes no keys: they come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case err != nil || strings.Contains(text, "#"):
		return Location{}, invalidURL("is malformed: it takes no keys, and in a prefix % and # are written %25 and %23")
	case !bucketName.MatchString(u.Host):
		return Location{}, invalidURL("needs a bucket after s3://, of 3 to 63 lower-case letters, digits, dots and hyphens")
	}
	l := Location{Bucket: u.Host}
	if prefix := strings.TrimSuffix(strings.TrimPrefix(u.Path, "/"), "/"); prefix != "" {
		// Stores differ in what they make of these.
		if slices.ContainsFunc(strings.Split(prefix, "/"), func(part string) bool { return part == "" || part == "." || part == ".." }) {
			return Location{}, invalidURL(`has a prefix with "//", "." or ".."`)
		} else if len(prefix) > maxPrefixBytes {
			return Location{}, invalidURL("has a prefix that is too long")
		}
		l.Prefix = prefix + "/"
	}
	if err := l.takeParameters(u.RawQuery); err != nil {
		return Location{}, err
	}
	return l, nil
}

func (l *Location) takeParameters(query string) error {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return invalidURL("has malformed parameters")
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		switch value := parameters.Get(name); {
		case name != "endpoint" && name != "region":
			return sqlerr.New(sqlerr.InvalidParameterValue, "an S3 URL has no parameter %.40q", name).
				WithHint("It takes endpoint and region. The keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
		case len(parameters[name]) > 1:
			return invalidURL("has the parameter " + name + " twice")
		case name == "region" && !regionName.MatchString(value):
			return invalidURL("needs a region such as eu-west-1")
		case name == "region":
			l.Region = value
		case !IsEndpoint(value):
			return invalidURL("needs an endpoint of http:// or https://, a host and perhaps a port")
		default:
			l.Endpoint = strings.TrimSuffix(value, "/")
		}
	}
	return nil
}

// IsEndpoint reports whether a URL names a server, and nothing more.
func IsEndpoint(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" &&
		strings.EqualFold(strings.TrimSuffix(text, "/"), u.Scheme+"://"+u.Host)
}

func invalidURL(reason string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "an S3 URL %s", reason).
		WithHint("Write it as in s3://bucket/prefix?endpoint=http://127.0.0.1:8333.")
}
