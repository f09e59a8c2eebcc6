package mirror

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
)

// surveyShare is how many times as long as a survey took the next one waits, at least.
const surveyShare = 50

// watch keeps the tables' definitions up with the source's. A survey is from the source's present,
// and the stream may be far behind that. So one counts only once the stream has reached it, or shows its DDL.
type watch struct {
	byOID  map[uint32]*table
	byName map[tableName]*table
	// edition grows whenever those, or a table's definition, may have changed.
	edition int
	// unwanted are the relations whose changes were passed over, because no publication had them.
	unwanted map[uint32]bool

	// awaited is the oldest survey that the stream has not reached, or nil.
	newest, awaited *survey
	surveyDue       time.Time
}

type tableName struct{ schema, name string }

func nameOf(t *catalog.SourceTable) tableName { return tableName{t.Schema, t.Name} }

type survey struct {
	*replication.Survey
	taken  time.Time
	byOID  map[uint32]*replication.Published
	byName map[tableName]*replication.Published
}

func indexSurvey(of *replication.Survey) *survey {
	s := &survey{Survey: of, byOID: map[uint32]*replication.Published{}, byName: map[tableName]*replication.Published{}}
	for _, p := range of.Tables {
		s.byName[nameOf(&p.SourceTable)], s.byOID[p.OID] = p, p
		for _, part := range p.Parts {
			s.byOID[part.OID] = p
		}
	}
	return s
}

func (a *attempt) index() {
	if a.edition++; a.unwanted == nil {
		a.unwanted = map[uint32]bool{}
	}
	a.byOID, a.byName = map[uint32]*table{}, map[tableName]*table{}
	// A table that has become another's partition is that one's from its copy on.
	for _, isCopied := range []bool{false, true} {
		for _, t := range a.tables {
			if a.byName[nameOf(&t.Source)] = t; t.isCopied != isCopied || t.Source.Terms == "" {
				continue
			}
			a.byOID[t.Source.OID] = t
			for _, part := range t.Source.Parts {
				a.byOID[part.OID] = t
			}
		}
	}
}

func (a *attempt) survey() error {
	began := a.node.Now()
	taken, err := a.source.Survey(a.subscription.Publications)
	if err != nil {
		return err
	}
	a.noteSurvey(taken)
	a.surveyDue = began.Add(max(a.timing.Survey, min(surveyShare*a.newest.taken.Sub(began), time.Minute)))
	return nil
}

// surveyPast has the newest survey see a transaction. It does not wait long: one that awaits a synchronous standby may be waiting for this subscriber.
func (a *attempt) surveyPast(begin *replication.Begin) error {
	const patience = 2 * time.Second
	for began := a.node.Now(); !a.newest.Sees(begin); {
		if err := a.survey(); err != nil || a.newest.taken.Sub(began) > patience {
			return err
		}
	}
	return nil
}

func (a *attempt) noteSurvey(taken *replication.Survey) {
	a.newest = indexSurvey(taken)
	a.newest.taken, a.report.SourceEnd = a.node.Now(), taken.At
	if a.surveyDue = a.newest.taken.Add(a.timing.Survey); a.awaited == nil {
		a.awaited = a.newest
	}
}

// review follows the DDL of a survey that the stream has reached.
func (a *attempt) review() error {
	for s := a.awaited; s != nil && a.reached >= s.At; s = a.awaited {
		if a.awaited = nil; a.newest != s {
			a.awaited = a.newest
		}
		hasChanged := false
		for _, t := range a.tables {
			var err error
			if now := s.byName[nameOf(&t.Source)]; now != nil {
				err = a.reconcile(t, now, true)
			} else if t.Source.Terms != "" {
				err = a.unpublish(t, s)
			}
			if err != nil {
				return t.blame(err)
			}
			hasChanged = hasChanged || t.isAltered
			maps.DeleteFunc(t.truncatedAt, func(_ uint32, at replication.LSN) bool { return at < s.At })
		}
		if hasChanged {
			a.index()
		}
		a.reach(s.At, s.taken)
		a.remark(s)
	}
	return nil
}

func (a *attempt) driftOf(t *table, now *replication.Published) (*drift, error) {
	c, err := a.local.Catalog()
	if err != nil {
		return nil, err
	}
	if err := t.layOut(c); err != nil {
		return nil, err
	}
	known := *now
	known.BeganEmpty = maps.Clone(now.BeganEmpty)
	maps.DeleteFunc(known.BeganEmpty, func(oid uint32, _ bool) bool { return a.unwanted[oid] })
	return driftOf(&t.Source, &known, c.TableByID(t.Table)), nil
}

// reconcile gives a table the source's definition, if its rows can stay. isReached says that the stream has come as far as that.
func (a *attempt) reconcile(t *table, now *replication.Published, isReached bool) error {
	if now.Refusal == nil && reflect.DeepEqual(t.Source, now.SourceTable) {
		return nil
	}
	d, err := a.driftOf(t, now)
	if err != nil {
		return t.blame(err)
	}
	for _, part := range d.vanished {
		// One that is still published has sent its changes since as if it had stayed.
		if !isReached || a.newest.byOID[part.OID] != nil {
			d.recopy(`its partition "%s" was dropped or detached`, part.Name)
		}
	}
	for _, part := range d.refiled {
		// A mere VACUUM FULL is not to pause a table that cannot be copied again.
		if t.truncatedAt[part.OID] == 0 && t.IsExact() {
			d.suspectLapse(&part)
		}
	}
	if err := d.obstacle(); err != nil {
		return t.blame(err)
	}
	if err := a.deleteParts(t, d.vanished); err != nil {
		return err
	}
	return t.blame(a.reshape(t, d))
}

func (d *drift) obstacle() error {
	switch {
	case d.now.Refusal != nil:
		return d.now.Refusal
	case d.pauseFor != "":
		return unfollowable(d.pauseFor)
	case d.copyFor != "":
		return outdated(d.copyFor)
	}
	return nil
}

func (a *attempt) reshape(t *table, d *drift) error {
	if err := errors.Join(a.settle(t), a.local.begin()); err != nil {
		return err
	}
	if err := a.local.runSQL(d.statements(a.local.spell(&t.Source))...); err != nil {
		return err
	}
	t.Source, t.isAltered = d.now.SourceTable, true
	c, err := a.local.Catalog()
	if err != nil {
		return err
	}
	return t.layOut(c)
}

// unpublish leaves a table as it is. If it is published again, it is copied again.
func (a *attempt) unpublish(t *table, s *survey) error {
	if renamed := s.byOID[t.Source.OID]; renamed != nil && renamed.OID == t.Source.OID {
		return unfollowable(fmt.Sprintf(`the source has renamed it to "%s". The table of the old name would stay here, as an ordinary one`, &renamed.SourceTable))
	}
	t.Source.Terms, t.Source.Parts, t.NeedsCopy, t.isAltered = "", nil, "", true
	return a.local.begin()
}

// reconsider looks for DDL behind a table's rows that do not apply, as a rewrite leaves no other trace in the stream.
func (a *attempt) reconsider(err error) error {
	f, isFault := errors.AsType[fault](err)
	if _, isOutdated := errors.AsType[outdated](err); !isFault || isOutdated || mayPass(err) {
		return err
	}
	if surveyErr := a.survey(); surveyErr != nil {
		return surveyErr
	}
	c := a.node.Catalog()
	if _, m := c.MirrorOf(f.table.Table); m != nil && m.NeedsCopy == "" && a.newest.byName[nameOf(&m.Source)] != nil {
		now := a.newest.byName[nameOf(&m.Source)]
		if cause := driftOf(&m.Source, now, c.TableByID(m.Table)).obstacle(); cause != nil {
			return f.table.blame(cause)
		}
		// A row may have been named by a column that had another's name and place, and is gone again.
		if _, isUnfollowable := errors.AsType[unfollowable](err); isUnfollowable && now.LastNumber != m.Source.LastNumber {
			return f.table.blame(outdated("it has changed more than once at the source"))
		}
	}
	return err
}

// remark says what goes unmirrored.
func (a *attempt) remark(s *survey) {
	var added, removed, lacking, leftOut []string
	for _, p := range s.Tables {
		if a.byName[nameOf(&p.SourceTable)] == nil {
			added = append(added, p.String())
		} else {
			leftOut = append(leftOut, p.LeftOut...)
		}
	}
	for _, t := range a.tables {
		if t.Source.Terms == "" {
			removed = append(removed, t.Source.String())
		}
		if t.lackedRows {
			lacking = append(lacking, t.Source.String())
		}
	}
	var sentences []string
	say := func(tables []string, what, separator string) {
		const mostNamed = 5
		if len(tables) > mostNamed {
			tables = append(tables[:mostNamed], fmt.Sprintf("and %d more", len(tables)-mostNamed))
		}
		if len(tables) > 0 {
			sentences = append(sentences, what+": "+strings.Join(tables, separator)+".")
		}
	}
	say(added, "Published, but not mirrored until REFRESH PUBLICATION", ", ")
	say(removed, "No longer published, and kept unchanged until REFRESH PUBLICATION releases them", ", ")
	say(lacking, "The source has changed rows that were never here", ", ")
	say(leftOut, "Incomplete", "; ")
	if remark := strings.Join(sentences, " "); remark != a.report.Remark {
		if a.report.Remark = remark; remark != "" {
			a.logger.Warn("a subscription differs from its publication", "subscription", a.subscription.Name, "remark", remark)
		}
	}
}
