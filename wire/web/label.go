package web

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

func (q *request) loadState() reply {
	label := q.URL.Query().Get("label")
	if label == "" {
		return failure(invalid("the parameter label is required"))
	}
	var state supervision.LabelState
	err := q.inSession(nil, func(session *supervision.Session, _ supervision.Place) (err error) {
		state, err = session.LabelState(label)
		return err
	})
	if err != nil {
		return failure(err)
	}
	return success(state)
}

// settleReply has only strings, since Flink reads it as a map of them.
type settleReply struct {
	Status string `json:"status"`
	Msg    string `json:"msg"`
}

// settle is the second phase of a commit.
func (q *request) settle() reply {
	settle, err := q.readSettle()
	if err == nil {
		err = q.inSession(nil, func(session *supervision.Session, place supervision.Place) (err error) {
			var table *catalog.Table
			if name := q.PathValue("table"); name != "" {
				if table, err = session.Table(place, name, catalog.Insert); err != nil {
					return err
				}
			}
			return session.Settle(settle, table)
		})
	}
	if sqlerr.Is(err, sqlerr.CompletionUnknown) {
		return jsonReply(statusOf(err), settleReply{"Fail", "outcome unknown: " + explain(err) + "; send the request again"})
	} else if err != nil {
		return jsonReply(statusOf(err), settleReply{"Fail", explain(err)})
	}
	subject := fmt.Sprintf("transaction [%d]", settle.Txn)
	if settle.Txn == 0 {
		subject = fmt.Sprintf("label [%s]", settle.Label)
	}
	return jsonReply(statusOf(nil), settleReply{"Success", fmt.Sprintf("%s %s successfully.", subject, q.operation())})
}

func (q *request) operation() string { return strings.ToLower(q.Header.Get("txn_operation")) }

func (q *request) readSettle() (settle parse.Settle, err error) {
	settle = parse.Settle{Label: q.Header.Get("label"), Abort: q.operation() == "abort"}
	switch id := q.Header.Get("txn_id"); {
	case !settle.Abort && q.operation() != "commit":
		return settle, invalid("txn_operation must be commit or abort, not %.100q", q.operation())
	case id != "":
		if settle.Txn, err = strconv.ParseUint(id, 10, 63); err != nil || settle.Txn == 0 {
			return settle, invalid("transaction [%.100s] not found: txn_id must be a positive number", id)
		}
	case settle.Label == "":
		return settle, invalid("the header txn_id or label is required")
	}
	return settle, nil
}
