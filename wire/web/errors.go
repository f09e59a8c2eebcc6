package web

import (
	"net/http"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// shownError is an error as Troupe's own routes tell of it, with PostgreSQL's fields.
type shownError struct {
	Code       sqlerr.State `json:"code"`
	Message    string       `json:"message"`
	Detail     string       `json:"detail,omitzero"`
	Hint       string       `json:"hint,omitzero"`
	Position   int          `json:"position,omitzero"`
	Context    string       `json:"context,omitzero"`
	Table      string       `json:"table,omitzero"`
	Column     string       `json:"column,omitzero"`
	Constraint string       `json:"constraint,omitzero"`
	// Committed has the tags of a script's statements that the error does not undo.
	Committed []string `json:"committed,omitempty"`
}

// show takes the text that the error's position refers to.
func show(err error, sql string) *shownError {
	e := sqlerr.From(err)
	shown := &shownError{Code: e.State, Message: e.Message, Detail: e.Detail, Hint: e.Hint, Context: e.Where, Table: e.Table, Column: e.Column, Constraint: e.Constraint}
	if before := e.Position - 1; before >= 0 && before <= len(sql) && sql != "" {
		shown.Position = 1 + utf8.RuneCountInString(sql[:before])
	}
	return shown
}

// statuses are by SQLSTATE or its class. Any other is the request's own fault. None is 408, on which browsers send a request again.
var statuses = map[sqlerr.State]int{
	"28":                         http.StatusUnauthorized,
	sqlerr.InsufficientPrivilege: http.StatusForbidden,
	sqlerr.InvalidDatabaseName:   http.StatusNotFound,
	"23":                         http.StatusConflict,
	"40":                         http.StatusConflict,
	sqlerr.ObjectInUse:           http.StatusConflict,
	sqlerr.LockNotAvailable:      http.StatusConflict,
	sqlerr.CompletionUnknown:     http.StatusInternalServerError,
	sqlerr.IOError:               http.StatusInternalServerError,
	"XX":                         http.StatusInternalServerError,
	"53":                         http.StatusServiceUnavailable,
	sqlerr.AdminShutdown:         http.StatusServiceUnavailable,
	sqlerr.QueryCanceled:         http.StatusGatewayTimeout,
	sqlerr.TransactionTimeout:    http.StatusGatewayTimeout,
}

func (e *shownError) reply() reply {
	status := http.StatusBadRequest
	for _, state := range []sqlerr.State{e.Code[:2], e.Code} {
		if fitting, found := statuses[state]; found {
			status = fitting
		}
	}
	return lineReply(status, map[string]*shownError{"error": e})
}

func errorReply(err error) reply {
	r := show(err, "").reply()
	if _, isTooLarge := err.(tooLarge); isTooLarge {
		r.status = http.StatusRequestEntityTooLarge
	}
	return r
}

// tooLarge marks the error of a body that is past its limit.
type tooLarge struct{ error }

func (e tooLarge) Unwrap() error { return e.error }
