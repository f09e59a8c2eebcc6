package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Tiers is what statements learn of the files that storage policies move.
type Tiers interface {
	// Admit refuses a resource that names no place in S3. It does no I/O.
	Admit(*catalog.Resource) error
	// FilesIn counts those that a resource holds.
	FilesIn(resource catalog.ID) int
}

func (b *binder) requireTiers() error {
	if b.env.Tiers != nil {
		return nil
	}
	return sqlerr.Unsupported("a storage policy on a node whose store is in S3").
		WithDetail("All of its files are there already, and its disk is only a cache.")
}

func (b *binder) bindDefineStorage(s *parse.DefineStorage) (*Define, error) {
	define := &Define{Tag: s.Verb + " RESOURCE"}
	if s.IsPolicy {
		define.Tag = s.Verb + " STORAGE POLICY"
	}
	err := b.requireSuperuser("run " + define.Tag)
	if s.Verb != "DROP" {
		err = cmp.Or(err, b.requireTiers(), checkNameLength(s.Name.Text, s.Name))
	}
	switch {
	case err != nil:
	case s.IsPolicy:
		err = b.definePolicy(define, s)
	case s.Verb == "DROP":
		b.dropResource(define, s)
	default:
		err = b.createResource(define, s)
	}
	return define, err
}

const (
	typeProperty     = "type"
	endpointProperty = "s3.endpoint"
	regionProperty   = "s3.region"
	bucketProperty   = "s3.bucket"
	rootProperty     = "s3.root.path"
	validityProperty = "s3_validity_check"
)

// formerResourceProperties are the names that Doris had first, and still takes.
var formerResourceProperties = map[string]string{
	"aws_endpoint": endpointProperty, "aws_region": regionProperty, "aws_bucket": bucketProperty, "aws_root_path": rootProperty,
}

var (
	keyProperties = strings.Fields(`s3.access_key s3.secret_key s3.session_token aws_access_key aws_secret_key aws_token`)
	// idleResourceProperties tune Doris's client.
	idleResourceProperties = strings.Fields(`s3.connection.maximum s3.connection.request.timeout s3.connection.timeout use_path_style provider
		aws_max_connections aws_request_timeout_ms aws_connection_timeout_ms`)
)

// createResource gives no error a position or a value, since the statement may hold a key.
func (b *binder) createResource(define *Define, s *parse.DefineStorage) error {
	given := map[string]string{}
	for _, property := range s.Properties {
		name := strings.ToLower(property.Name)
		if name == typeProperty && !strings.EqualFold(property.Value, "s3") {
			return sqlerr.Unsupported(`a resource of the type "%s"`, property.Value)
		}
	}
	for _, property := range s.Properties {
		name := strings.ToLower(property.Name)
		name = cmp.Or(formerResourceProperties[name], name)
		switch _, isRepeated := given[name]; {
		case isRepeated:
			return repeatedProperty(name)
		case slices.Contains(keyProperties, name):
			return sqlerr.Unsupported(`property "%s"`, name).WithDetail("No key is stored.").
				WithHint("Leave it out, and start the server with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
		case slices.Contains(idleResourceProperties, name):
			define.Notices = append(define.Notices, idleNotice(name))
		case !slices.Contains([]string{typeProperty, endpointProperty, regionProperty, bucketProperty, rootProperty, validityProperty}, name):
			return sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized property "%s"`, property.Name)
		}
		given[name] = property.Value
	}
	for _, name := range []string{typeProperty, bucketProperty} {
		if given[name] == "" {
			return sqlerr.New(sqlerr.InvalidParameterValue, `a resource needs the property "%s"`, name)
		}
	}
	resource := catalog.Resource{
		Name: s.Name.Text, Endpoint: given[endpointProperty], Region: given[regionProperty], Bucket: given[bucketProperty], Root: strings.Trim(given[rootProperty], "/"),
	}
	if resource.Endpoint != "" && !strings.Contains(resource.Endpoint, "://") {
		resource.Endpoint = "https://" + resource.Endpoint
	}
	isProbed, err := catalog.Property{Name: validityProperty, Value: cmp.Or(given[validityProperty], "true")}.Choice("true", "false")
	if err != nil {
		return err
	}
	if isProbed && b.env.Catalog.Resource(resource.Name) == nil {
		define.Probes = &resource
	}
	define.Edits = []catalog.Edit{catalog.CreateResource{Resource: resource, IfNotExists: s.Excused}}
	return b.env.Tiers.Admit(&resource)
}

func (b *binder) dropResource(define *Define, s *parse.DefineStorage) {
	define.Edits = []catalog.Edit{catalog.DropResource{Name: s.Name.Text, IfExists: s.Excused}}
	resource := b.env.Catalog.Resource(s.Name.Text)
	if resource == nil || b.env.Tiers == nil {
		return
	}
	if files := b.env.Tiers.FilesIn(resource.ID); files > 0 {
		define.Notices = append(define.Notices, sqlerr.Notice{State: sqlerr.Warning, Warning: true, Message: fmt.Sprintf(
			`resource "%s" still has files, which are on their way back or in the recycle bin, so keep its bucket for now: files=%d`, resource.Name, files)})
	}
}

func (b *binder) bindShowResources() (*Query, error) {
	l := newListing("Name", "ResourceType", "Item", "Value")
	for _, r := range b.env.Catalog.Resources() {
		for _, item := range [][2]string{{typeProperty, "s3"}, {endpointProperty, r.Endpoint}, {regionProperty, r.Region}, {bucketProperty, r.Bucket}, {rootProperty, r.Root}} {
			if item[1] != "" {
				l.add(r.Name, "s3", item[0], item[1])
			}
		}
	}
	return l.query("SHOW"), b.requireSuperuser("run SHOW RESOURCES")
}
