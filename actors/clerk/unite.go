package clerk

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
)

// Unite puts several nodes' records in the order that one node would have them.
func Unite(answers []Told) *Records {
	all := &Records{Jobs: map[catalog.ID]activity.Job{}, Failures: map[catalog.ID]string{}, Subscribers: map[catalog.ID]activity.Subscriber{}}
	for _, told := range answers {
		all.Loads, all.Builds = append(all.Loads, told.Loads...), append(all.Builds, told.Builds...)
		maps.Copy(all.Jobs, told.Jobs)
		maps.Copy(all.Failures, told.Failures)
		maps.Copy(all.Subscribers, told.Subscribers)
	}
	activity.SortLoads(all.Loads)
	slices.SortFunc(all.Builds, func(a, b activity.Build) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) })
	return all
}
