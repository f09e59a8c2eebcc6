package simtests

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/storage/s3"
)

// coolingStream is clear of the others, which take theirs from both ends.
const coolingStream = 1 << 62

var (
	coldAtRest    = path("cold rowsets checked at rest")
	strayRemoved  = path("cold file removed")
	restoredCools = path("restored node moves files to a place of its own")
)

// storageDefinitions give two resources, and policies that take rows at once, after a while, and from a moment that has passed.
var storageDefinitions = []string{
	`CREATE RESOURCE near PROPERTIES (type = s3, "s3.bucket" = near)`,
	`CREATE RESOURCE far PROPERTIES (type = s3, "s3.bucket" = far)`,
	`CREATE STORAGE POLICY soon PROPERTIES (storage_resource = near, cooldown_ttl = 0)`,
	`CREATE STORAGE POLICY later PROPERTIES (storage_resource = near, cooldown_ttl = 1)`,
	`CREATE STORAGE POLICY past PROPERTIES (storage_resource = far, cooldown_datetime = '1999-01-01 00:00:00')`,
}

func settingPolicy(t *table, policy string) *statement {
	return &statement{table: t, sql: fmt.Sprintf(`ALTER TABLE %s SET ("storage_policy" = "%s")`, t.name, policy), op: model.Alter{}}
}

// addCooling gives every seventh seed of one node storage policies, which clients change and take away. The model need not know which a table has.
func (p *plan) addCooling(t trial) {
	if p.cools = t.seed%7 == 2 && !t.clustered; !p.cools {
		return
	}
	d := t.stream(coolingStream)
	p.limits.LateUploads, p.limits.Compaction.BaseAge = 300*ms, 200*ms
	p.limits.Compaction.QuietAfter = 5 * ms
	for _, sql := range storageDefinitions {
		p.opening = append(p.opening, &statement{sql: sql})
	}
	for _, t := range p.tables {
		p.opening = append(p.opening, settingPolicy(t, oneOf(d, "soon", "soon", "later", "past")))
	}
	for range d.between(2, 8) {
		s := settingPolicy(oneOf(d, p.tables...), oneOf(d, "soon", "later", "past", ""))
		if d.oneIn(5) {
			s = &statement{sql: fmt.Sprintf("ALTER STORAGE POLICY later PROPERTIES (cooldown_ttl = %d)", d.IntN(2))}
		}
		i := d.IntN(len(p.statements))
		s.client, s.pause = p.statements[i].client, oneOf(d, 0, 10*ms, 100*ms)
		p.statements = slices.Insert(p.statements, i, s)
	}
}

// coldPlace is one prefix of a resource.
type coldPlace struct {
	*disk.Bucket
	simulation *simulation
	// isRestored says that a restored node began it.
	isRestored bool
	// landsAt is when its late uploads arrive.
	landsAt time.Time
}

func (s *simulation) dialResource(at s3.Location) (s3.Objects, error) {
	if s.coldPlaces == nil {
		s.coldPlaces = map[string]*coldPlace{}
	}
	p := s.coldPlaces[at.String()]
	if p == nil {
		p = &coldPlace{Bucket: disk.NewBucket(), simulation: s, isRestored: s.phase == restored}
		p.Note = func(what string) { s.observe("resource: %s", what) }
		s.coldPlaces[at.String()] = p
		s.reachIf(restoredCools, p.isRestored)
	}
	if s.phase == restored && !p.isRestored {
		s.fail("backup", "a restored node reaches for %s, which is its original's", at)
	}
	return p, nil
}

// Delete lets the late uploads land only if their time has come, as none would show before.
func (p *coldPlace) Delete(ctx context.Context, name string) error {
	if !p.landsAt.After(p.simulation.world.Now()) {
		p.Land()
	}
	p.simulation.reachIf(strayRemoved, strings.Contains(name, ".seg"))
	return p.Bucket.Delete(ctx, name)
}

// Put implements s3.Objects.
func (p *coldPlace) Put(ctx context.Context, name string, content io.ReaderAt, sizeBytes int64) error {
	if !p.HasLate() {
		p.landsAt = p.simulation.world.Now().Add(p.simulation.limits.LateUploads / 2)
	}
	return p.Bucket.Put(ctx, name, content, sizeBytes)
}

// failResources is the action "fail-resources MISHAP", or with "down" or "up" an outage.
func (s *simulation) failResources(what string) error {
	isOutage := what == "down" || what == "up"
	return doIf(isOutage || slices.Contains(disk.Mishaps, disk.Mishap(what)), func() {
		for _, p := range s.coldPlaces {
			if isOutage {
				p.Down = what == "down"
			} else {
				p.FailNext(disk.Mishap(what))
			}
		}
	})
}

func (d *randomDirector) failResources(s *simulation) bool {
	return doIf(s.cools, func() {
		s.must("fail-resources %s", oneOf(d.dice, "down", "up", "up", string(oneOf(d.dice, disk.Mishaps...)), string(oneOf(d.dice, disk.Mishaps...))))
	}) == nil
}

func (s *simulation) healResources() {
	for _, p := range s.coldPlaces {
		p.Heal()
	}
}

// withoutPlaces leaves out the files that name resources, which stay until the next start.
func withoutPlaces(files []string) []string {
	return slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, ".place") })
}

// checkCooling sees that all is where its policy says, and that all comes back without one. The other checks then find every file on the disk.
func (c *client) checkCooling() {
	if !c.cools {
		return
	}
	for _, t := range when(c.happened["flip"], c.tables...) {
		c.awaitRest()
		c.ask("ADMIN COMPACT TABLE " + t.name) // The compactor may have given a tablet up.
	}
	c.world.Sleep(time.Second)
	c.awaitRest()
	const misplaced = `SELECT tablet_id FROM sys.rowsets JOIN sys.partitions p USING (schema_name, table_name, partition_name) WHERE rowsets.row_count > 0 AND NOT
		CASE WHEN storage_policy IS NULL THEN remote_bytes = 0 ELSE remote_bytes = rowsets.bytes AND (resource = 'far') = (storage_policy = 'past') END`
	if left := c.ask(misplaced); len(left) > 0 {
		c.fail("cooling", "the tablets %v are not where their policies say", left)
	}
	c.checkObjects()
	for _, t := range c.tables {
		c.checkStored(c, t.name)
		c.perform(readAll(t))
		c.perform(settingPolicy(t, ""))
	}
	c.disconnect()
	c.awaitRest()
	if objects := c.checkObjects(); objects > 0 {
		c.fail("cooling", "%d files have not come back", objects)
	}
	c.disconnect()
}

// checkObjects returns how many there are, each of which must be a file that a rowset lists.
func (c *client) checkObjects() int {
	var objects []string
	for _, at := range slices.Sorted(maps.Keys(c.coldPlaces)) {
		c.coldPlaces[at].Land()
		objects = append(objects, c.coldPlaces[at].Names()...)
	}
	c.reachIf(coldAtRest, len(objects) > 0)
	if listed := c.ask("SELECT coalesce(sum(segments), 0) FROM sys.rowsets WHERE resource IS NOT NULL"); listed != nil && listed[0] != fmt.Sprint(len(objects)) {
		c.fail("leak", "rowsets list %s cold files, but the resources have %v", listed[0], objects)
	}
	return len(objects)
}
