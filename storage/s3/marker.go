package s3

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
	"github.com/troupe-db/troupe/storage/meta"
)

// A marker says whose store a prefix is, since its owner removes every segment that it does not know.
// The identity is in the object's name, so two rivals for a prefix see each other with no conditional write.
const (
	markerPrefix   = "troupe.store-"
	maxMarkerBytes = 4096
)

// marker is stored as JSON. Format means the same in every format.
type marker struct{ Format uint64 }

func markerName(identity uint64) string { return fmt.Sprintf("%s%016x", markerPrefix, identity) }

// IsMarker reports whether an object makes its prefix a store.
func IsMarker(o Object) bool { return strings.HasPrefix(o.Name, markerPrefix) }

func listed(ctx context.Context, objects Objects, prefix string) ([]Object, error) {
	found, err := objects.List(ctx, prefix)
	return found, disk.Fault(err, "list", objects.Path(""))
}

// CheckVacant refuses a prefix that has anything but the marker of that identity.
func CheckVacant(ctx context.Context, objects Objects, identity uint64) error {
	found, err := listed(ctx, objects, "")
	found = slices.DeleteFunc(found, func(o Object) bool { return o.Name == markerName(identity) })
	switch {
	case err != nil || len(found) == 0:
		return err
	case slices.ContainsFunc(found, IsMarker):
		return foreign(objects).WithHint("Give a new database an empty prefix. To share this one, join the cluster that has it.")
	}
	return sqlerr.New(sqlerr.ObjectNotInState, "the store %q is not empty: it has %q", objects.Path(""), found[0].Name).
		WithHint("Give a new database an empty prefix.")
}

func foreign(objects Objects) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInState, "the store %q belongs to another database or cluster", objects.Path(""))
}

// Claim makes a vacant prefix the store of an identity. Of two that try at once, at most one succeeds.
func Claim(ctx context.Context, objects Objects, identity uint64) error {
	if err := CheckVacant(ctx, objects, identity); err != nil {
		return err
	}
	name := markerName(identity)
	text, err := json.Marshal(marker{meta.Format})
	if err == nil {
		err = objects.Put(ctx, name, bytes.NewReader(text), int64(len(text)))
	}
	if err != nil {
		return disk.Fault(err, "write file", objects.Path(name))
	}
	if err = CheckVacant(ctx, objects, identity); sqlerr.Is(err, sqlerr.ObjectNotInState) {
		_ = objects.Delete(ctx, name) // If it stays, it only keeps others out.
	}
	if err != nil {
		return err
	}
	// Any web server that answers 200 seems to take the marker, and to have an empty prefix.
	if markers, err := listed(ctx, objects, markerPrefix); err != nil || len(markers) > 0 {
		return err
	}
	return sqlerr.New(sqlerr.IOError, "the store %q does not list an object that it has just taken", objects.Path("")).
		WithHint("Check that the endpoint is that of S3, and not of a console or another web server.")
}

// Owner returns the identity of a store that this release can use.
func Owner(ctx context.Context, objects Objects) (identity uint64, _ error) {
	markers, err := listed(ctx, objects, markerPrefix)
	if err != nil {
		return 0, err
	} else if len(markers) == 0 {
		return 0, sqlerr.New(sqlerr.ObjectNotInState, "%q is not the store of any database: it has no object %s*", objects.Path(""), markerPrefix).
			WithHint("Check the bucket, the prefix and the endpoint.")
	}
	identity, err = strconv.ParseUint(strings.TrimPrefix(markers[0].Name, markerPrefix), 16, 64)
	if err != nil || len(markers) > 1 {
		return 0, sqlerr.New(sqlerr.ObjectNotInState, "it is not clear whose store %q is: it has %q", objects.Path(""), markers[len(markers)-1].Name).
			WithHint("Keep only the marker whose number is in the file store of the data folder.")
	}
	return identity, Verify(ctx, objects, identity)
}

// Verify refuses a store that is not that identity's, or has a newer format. It only reads.
func Verify(ctx context.Context, objects Objects, identity uint64) error {
	markers, err := listed(ctx, objects, markerPrefix)
	name := markerName(identity)
	switch {
	case err != nil:
		return err
	case len(markers) == 0:
		return sqlerr.New(sqlerr.ObjectNotInState, "%q is not the store of this database: it lacks the object %s", objects.Path(""), name).
			WithHint("Check the bucket, the prefix and the endpoint.")
	}
	var text bytes.Buffer
	var stored marker
	switch _, err = objects.Get(ctx, name, 0, maxMarkerBytes, &text); {
	case errors.Is(err, fs.ErrNotExist):
		return foreign(objects).WithHint("Give the store that this data folder was first started with.")
	case err != nil:
		return disk.Fault(err, "read file", objects.Path(name))
	case json.Unmarshal(text.Bytes(), &stored) != nil || stored.Format == 0:
		return sqlerr.New(sqlerr.DataCorrupted, "file %q is damaged: it names no format", objects.Path(name))
	case stored.Format > meta.Format:
		return sqlerr.New(sqlerr.FeatureNotSupported, "the store %q has format %d, and this release reads up to %d", objects.Path(""), stored.Format, meta.Format).
			WithHint("Run the release that wrote it, or a later one.")
	}
	return nil
}
