package bind

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/routine"
	"github.com/troupe-db/troupe/internal/types"
)

// jobColumns are Doris's.
var jobColumns = strings.Fields(`Id Name CreateTime PauseTime EndTime DbName TableName IsMultiTable State DataSourceType CurrentTaskNum
	JobProperties DataSourceProperties CustomProperties Statistic Progress Lag ReasonOfStateChanged ErrorLogUrls OtherMsg User Comment`)

func (b *binder) bindShowRoutineLoad(s *parse.ShowRoutineLoad) (*Query, error) {
	l := newListing(jobColumns...)
	if s.Create {
		l = newListing("JobId", "JobName", "CreateStmt")
	}
	if b.params.describing {
		return l.query("SHOW"), nil
	}
	jobs, err := b.jobsNamed(s.Name, s.All)
	for _, job := range jobs {
		if doing := b.env.Activity.Job(job.ID); s.Create {
			l.add(fmt.Sprint(job.ID), job.Name, b.createJobSQL(job, doing.Position))
		} else {
			l.rows.AppendValues(b.jobRow(job, doing)...)
		}
	}
	return l.query("SHOW"), err
}

func (b *binder) jobRow(job *catalog.Job, doing activity.Job) []types.Value {
	c, text := b.env.Catalog, types.TextValue
	timeIf := func(applies bool, at time.Time) types.Value {
		if !applies || at.IsZero() {
			return types.Null
		}
		return text(at.In(b.env.Settings.Location()).Format(time.DateTime))
	}
	state, reason := doing.State(job)
	tasks := "0"
	if state == string(catalog.JobRunning) {
		tasks = "1"
	}
	properties, client := map[string]string{}, map[string]string{}
	for _, p := range slices.Concat(routine.Defaults, job.Properties, job.Clauses) {
		properties[p.Name] = p.Value
	}
	for _, p := range routine.Shown(job, doing.Position) {
		if name, isClients := strings.CutPrefix(p.Name, routine.ClientPrefix); isClients {
			client[name] = p.Value
		}
	}
	progress := jobProgress(job, doing.Position)
	source := map[string]string{
		"topic": catalog.Lookup(job.Source, "kafka_topic"), "brokerList": catalog.Lookup(job.Source, "kafka_broker_list"),
		"currentKafkaPartitions": routine.ListOf(slices.Sorted(maps.Keys(progress))),
	}
	statistic := map[string]int64{
		"loadedRows": doing.LoadedRows, "errorRows": doing.BadRows, "unselectedRows": doing.UnselectedRows,
		"totalRows":  doing.LoadedRows + doing.BadRows + doing.UnselectedRows,
		"tombstones": doing.Tombstones, "receivedBytes": doing.Bytes, "committedTaskNum": doing.Batches,
	}
	return []types.Value{
		text(fmt.Sprint(job.ID)), text(job.Name),
		timeIf(true, job.Created), timeIf(job.State == catalog.JobPaused, job.Changed), timeIf(job.HasEnded(), job.Changed),
		text(c.DatabaseByID(job.Database).Name), text(b.jobTableName(job)), text("false"), text(state), text("KAFKA"), text(tasks),
		jsonText(properties), jsonText(source), jsonText(client), jsonText(statistic), jsonText(progress), jsonText(doing.Lag()),
		text(reason), text(""), text(doing.Remark), text(c.RoleByID(job.Owner).Name), text(job.Comment),
	}
}

// jobProgress has, as in Doris, the last offset that was read of each partition, or where the job is about to start.
func jobProgress(job *catalog.Job, at catalog.Position) map[int32]string {
	progress := map[int32]string{}
	before := func(next int64) string {
		if next == 0 {
			return "OFFSET_ZERO"
		}
		return strconv.FormatInt(next-1, 10)
	}
	for partition, next := range at.Offsets {
		progress[partition] = before(next)
	}
	for _, start := range job.Starts {
		if start.Generation <= at.Generation {
			continue
		}
		progress[start.Partition] = start.Offset
		if next, err := strconv.ParseInt(start.Offset, 10, 64); err == nil {
			progress[start.Partition] = before(next)
		}
	}
	return progress
}

func jsonText[K string | int32, V string | int64](object map[K]V) types.Value {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.Encode(object) // Neither these types nor a Builder can fail.
	return types.TextValue(strings.TrimSpace(text.String()))
}

func (b *binder) jobTableName(job *catalog.Job) string {
	if table := b.env.Catalog.TableByID(job.Table); table != nil {
		return table.Name
	}
	return job.TableName
}

// clauseSQL has the spelling of each of a job's clauses but the first.
var clauseSQL = map[string]string{
	"column_separator": "COLUMNS TERMINATED BY %s", "columns": "COLUMNS(%s)", "preceding_filter": "PRECEDING FILTER %s", "where": "WHERE %s",
	"partitions": "PARTITION(%s)", "temporary_partitions": "TEMPORARY PARTITION(%s)",
	"delete": "DELETE ON %s", "function_column.sequence_col": "ORDER BY %s",
}

// createJobSQL returns a statement that creates an equal job, once its secrets have been filled in.
func (b *binder) createJobSQL(job *catalog.Job, at catalog.Position) string {
	c, table := b.env.Catalog, parse.QuoteName(b.jobTableName(job))
	if t := c.TableByID(job.Table); t != nil && c.SchemaByID(t.Schema).Name != catalog.PublicSchema {
		table = parse.QuoteName(c.SchemaByID(t.Schema).Name) + "." + table
	}
	lines := []string{"CREATE ROUTINE LOAD " + parse.QuoteName(job.Name) + " ON " + table}
	var clauses []string
	for _, clause := range job.Clauses {
		switch clause.Name {
		case "merge_type":
			lines[0] += " WITH " + clause.Value
		case "column_separator":
			clause.Value = parse.QuoteString(clause.Value)
			fallthrough
		default:
			clauses = append(clauses, fmt.Sprintf(clauseSQL[clause.Name], clause.Value))
		}
	}
	if clauses != nil {
		lines = append(lines, strings.Join(clauses, ",\n"))
	}
	if len(job.Properties) > 0 {
		lines = append(lines, "PROPERTIES "+propertiesSQL(job.Properties))
	}
	if lines = append(lines, "FROM KAFKA "+propertiesSQL(routine.Shown(job, at))); job.Comment != "" {
		lines = append(lines, "COMMENT "+parse.QuoteString(job.Comment))
	}
	return strings.Join(lines, "\n") + ";"
}
