package web

import (
	"cmp"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// loadReply has Doris's fields in Doris's order, and then Notices.
type loadReply struct {
	TxnID             int64 `json:"TxnId"`
	Label, Comment    string
	TwoPhaseCommit    string `json:",omitzero"`
	GroupCommit       bool   `json:",omitzero"`
	Status            string
	ExistingJobStatus string `json:",omitzero"`
	Message           string

	NumberTotalRows, NumberLoadedRows, NumberFilteredRows, NumberUnselectedRows int64
	LoadBytes, LoadTimeMs                                                       int64

	BeginTxnTimeMs                                                          *int64 `json:",omitzero"`
	StreamLoadPutTimeMs, ReadDataTimeMs, WriteDataTimeMs, ReceiveDataTimeMs int64
	CommitAndPublishTimeMs                                                  *int64 `json:",omitzero"`

	ErrorURL      string   `json:",omitzero"`
	FirstErrorMsg string   `json:",omitzero"`
	Notices       []string `json:",omitzero"`
}

func (q *request) streamLoad() reply {
	began := time.Now()
	var report supervision.Report
	var connecting time.Duration
	o, err := readOrder(q.Request)
	if o.SizeBytes = q.ContentLength; o.timeout != 0 {
		q.body.deadline = began.Add(o.timeout)
	}
	if err == nil {
		err = q.inSession(o.startup, func(session *supervision.Session, place supervision.Place) error {
			connecting = time.Since(began)
			table, err := session.Table(place, q.PathValue("table"), catalog.Insert)
			if err == nil {
				report, err = session.Pump(o.Stream, table, &q.body)
			}
			return err
		})
	}
	if sqlerr.Is(err, sqlerr.QueryCanceled) && o.timeout != 0 && time.Since(began) >= o.timeout {
		err = errTimeout
	}

	r := loadReply{
		TxnID: cmp.Or(int64(report.Txn), -1), Label: o.ShownLabel, Comment: o.comment, GroupCommit: o.group,
		NumberTotalRows: report.Loaded + report.Rejects.Count + report.Unselected, NumberFilteredRows: report.Rejects.Count,
		NumberUnselectedRows: report.Unselected, LoadBytes: q.body.readBytes, LoadTimeMs: time.Since(began).Milliseconds(),
		StreamLoadPutTimeMs: report.Starting.Milliseconds(), ReadDataTimeMs: q.body.waited.Milliseconds(),
		WriteDataTimeMs: (report.Receiving - min(q.body.waited, report.Receiving)).Milliseconds(), ReceiveDataTimeMs: report.Receiving.Milliseconds(),
		Notices: o.notices,
	}
	if !o.group {
		r.TwoPhaseCommit = strconv.FormatBool(o.Load.Precommit)
		r.BeginTxnTimeMs, r.CommitAndPublishTimeMs = new(connecting.Milliseconds()), new(report.Finishing.Milliseconds())
	}
	if rejects := report.Rejects; len(rejects.First) > 0 {
		r.ErrorURL, r.FirstErrorMsg = q.keepErrorLog(rejects), explain(rejects.First[0].Err)
	}
	r.conclude(report, err)
	return jsonReply(statusOf(err), r)
}

func (r *loadReply) conclude(report supervision.Report, err error) {
	if err == nil {
		r.Status, r.Message, r.NumberLoadedRows = "Success", "OK", report.Loaded
		return
	}
	r.Status, r.Message = "Fail", explain(err)
	switch holder := supervision.HolderIn(err); {
	case holder == supervision.Precommitted:
		r.TxnID, r.Status, r.ExistingJobStatus = -1, "Label Already Exists", "PRECOMMITTED"
	case holder == supervision.Visible:
		r.TxnID, r.Status, r.ExistingJobStatus = -1, "Label Already Exists", "FINISHED"
	case sqlerr.Is(err, sqlerr.CompletionUnknown):
		// Doris's only other status, Publish Timeout, promises that the rows are stored.
		r.Message = "outcome unknown: " + r.Message + "; only a load with a label can safely be sent again"
	}
}
