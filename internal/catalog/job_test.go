package catalog

import "testing"

func TestOnlyTheLatestEndedJobsAreKept(t *testing.T) {
	c := New(Objects{})
	apply := func(edit Edit) {
		edited, err := c.Apply([]Edit{edit})
		if err != nil {
			t.Fatal(err)
		}
		c = edited.Catalog
	}
	apply(CreateDatabase{Name: FirstDatabase})
	database := c.Database(FirstDatabase).ID
	schema := c.Schema(database, PublicSchema).ID
	apply(CreateTable{Table: Table{Schema: schema, Name: "t"}})
	table := c.Table(schema, "t").ID
	apply(CreateJob{Job{Name: "oldest", Table: table}})
	var last ID
	for range maxEndedJobs + 5 {
		apply(CreateJob{Job{Name: "j", Table: table}})
		last = c.Job(database, "j").ID
		apply(SetJobState{ID: last, State: JobStopped})
	}
	if kept := len(c.Jobs()); kept != maxEndedJobs+1 || c.Job(database, "oldest") == nil || c.JobByID(last) == nil {
		t.Fatalf("%d jobs are kept, from %q on", kept, c.Jobs()[0].Name)
	}
	apply(DropRelations{Kind: TableKind, Paths: []Path{{schema, "t"}}})
	if jobs := c.Jobs(); len(jobs) != maxEndedJobs || jobs[0].State != JobCancelled {
		t.Fatalf("after the drop %d jobs are kept, and the first is %s", len(jobs), jobs[0].State)
	}
}
