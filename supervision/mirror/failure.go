package mirror

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// An attempt ends in one of three ways. A failure that may pass is tried again, a table that
// has changed unseen is copied again, and anything else pauses the subscription.

// fault is a failure that is one table's.
type fault struct {
	table *table
	err   error
}

func (f fault) Error() string { return fmt.Sprintf(`table "%s": %v`, &f.table.Source, f.err) }

func (f fault) Unwrap() error { return f.err }

// blame leaves nil, and a failure that has its table, as they are.
func (t *table) blame(err error) error {
	if _, isBlamed := errors.AsType[fault](err); err == nil || isBlamed {
		return err
	}
	return fault{t, err}
}

// outdated says why a table's rows cannot be had from the stream.
type outdated string

func (o outdated) Error() string { return string(o) }

// unfollowable says why only REFRESH PUBLICATION can go on.
type unfollowable string

func (u unfollowable) Error() string { return string(u) }

// errStreamBarred is for good, as a source before PostgreSQL 18 looks for a publication at the time of each change. Only a copy of every table starts past that.
const errStreamBarred unfollowable = "the source will not send the changes that were made while a publication was missing; create that again if it still is"

// unsent is a failure of the stream itself. If its cause lies in the source's log, it comes again whatever is mended.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

// mayPass reports whether the same work could succeed later with no change here: after an outage, a conflict,
// a lack of resources, or a login that the source refuses for now.
func mayPass(err error) bool {
	_, isUnfollowable := errors.AsType[unfollowable](err)
	return !isUnfollowable && inClass(err, "08", "28", "3D", "40", "53", "55", "57", "58", "72", "XX")
}

func inClass(err error, classes ...string) bool {
	return slices.Contains(classes, string(sqlerr.From(err).State[:2]))
}

// conclude acts on what has ended an attempt, whose transaction has been rolled back. It returns nil if the next need not wait.
func (a *attempt) conclude(err error) error {
	f, _ := errors.AsType[fault](err)
	reason, isOutdated := errors.AsType[outdated](err)
	if a.ctx.Err() != nil || !isOutdated && mayPass(err) {
		return err
	}
	// A former leader's reasons may come of a position that is out of date.
	if behind := a.node.CatchUp(); behind != nil || !a.node.Leads() || a.node.Position(a.subscription.ID).Serial != a.serial {
		return behind
	}
	s, c := a.subscription, a.node.Catalog()
	l, connectErr := a.connect(s.Owner, s.Database, s.ID, s.Name)
	if connectErr != nil {
		return connectErr
	}
	defer l.Close()
	var stored *catalog.Mirror
	if f.table != nil {
		_, stored = c.MirrorOf(f.table.Table)
	}
	if isOutdated && stored != nil && stored.IsExact() {
		marked := *stored
		marked.NeedsCopy = string(reason)
		a.logger.Info("a mirrored table is to be copied again", "subscription", s.Name, "table", marked.Source.String(), "reason", reason)
		return l.amend(catalog.NoteMirrors{ID: s.ID, Generation: s.Generation, Mirrors: []catalog.Mirror{marked}})
	}
	pause := s.Altered()
	_, isUnsent := errors.AsType[unsent](err)
	if pause.Pause = (&catalog.Pause{Reason: explain(s, c, stored, err), IsInLog: isUnsent, At: a.node.Now()}); stored != nil {
		pause.Pause.Table = stored.Table
	}
	if err := l.amend(pause); err != nil {
		return err
	}
	// The reason may quote a row, which is not for the log.
	a.logger.Warn("a subscription has paused itself; sys.subscriptions says why", "subscription", s.Name)
	return nil
}

// ofLoad is what the context of an error in a row says of its load, and so means nothing to a user: the line, and the delete sign.
var ofLoad = regexp.MustCompile(`(?s)^(COPY .*?, )?line \d+[,:]? ?|, ` + deleteSign + `=0$`)

// explain gives the table, the cause and the way to go on. The mirror is nil if none is at fault.
func explain(s *catalog.Subscription, c *catalog.Catalog, m *catalog.Mirror, err error) string {
	cause, alter := sqlerr.From(err), "ALTER SUBSCRIPTION "+parse.QuoteName(s.Name)
	sentences := []string{err.Error()}
	if place := ofLoad.ReplaceAllString(cause.Where, ""); place != "" {
		sentences[0] += " (" + place + ")"
	}
	sentences = append(sentences, cause.Detail)
	_, isOutdated := errors.AsType[outdated](err)
	_, isUnfollowable := errors.AsType[unfollowable](err)
	_, isUnsent := errors.AsType[unsent](err)
	switch {
	case isUnsent && !isUnfollowable:
		sentences = append(sentences, cause.Hint, fmt.Sprintf("Once that is mended, run %s ENABLE", alter),
			fmt.Sprintf("If the cause lies in the source's log, it pauses again: then run %s REFRESH PUBLICATION, which copies every table again", alter))
	case m == nil && isUnfollowable:
		sentences = append(sentences, fmt.Sprintf("To copy every table again and go on, run %s REFRESH PUBLICATION", alter))
	case m == nil:
		sentences = append(sentences, cause.Hint, fmt.Sprintf("Once that is mended, run %s ENABLE", alter))
	case isOutdated || isUnfollowable:
		sentences = append(sentences, fmt.Sprintf("To copy the table as it is now and go on, run %s REFRESH PUBLICATION", alter))
	case cause.Column != "" && inClass(err, "22", "0A", "54"):
		change := "ALTER COLUMN %s TYPE text"
		if columnOf(c.TableByID(m.Table), cause.Column) == nil {
			change = "ADD COLUMN %s text"
		}
		sentences = append(sentences,
			fmt.Sprintf("To take such values as text, run ALTER TABLE %s "+change+"; %s ENABLE", spellTable(&m.Source), parse.QuoteName(cause.Column), alter),
			fmt.Sprintf("Or correct them at the source, and run %s REFRESH PUBLICATION", alter))
	case cause.State == sqlerr.DependentObjectsExist:
		sentences = append(sentences, fmt.Sprintf("The source has changed that column. Drop what depends on it here, and run %s ENABLE", alter))
	default:
		sentences = append(sentences, cause.Hint,
			fmt.Sprintf("Once that is mended, run %s ENABLE, or %[1]s REFRESH PUBLICATION to copy the table again. If the table is dropped here first, that makes it anew", alter))
	}
	isInexact := func(m catalog.Mirror) bool { return !m.IsExact() }
	if m != nil && isInexact(*m) || m == nil && isUnfollowable && slices.ContainsFunc(s.Mirrors, isInexact) {
		sentences = append(sentences, "A new copy leaves out the rows that the source no longer has")
	}
	sentences = slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
	for i, sentence := range sentences {
		sentences[i] = strings.TrimSuffix(sentence, ".")
	}
	return strings.Join(sentences, ". ")
}
