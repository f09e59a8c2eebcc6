package expr

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// jsonbFunctions returns those that only jsonb has.
func jsonbFunctions() []function {
	const document, boolean, text = types.JSONB, types.Bool, types.Text
	editParams := func(last string) []string { return []string{"jsonb_in", "path", "replacement", last} }
	return append(jsonPathFunctions(),
		defineOperator("@>", boolean, jsonbContains(0), document, document).neverFailing(),
		defineOperator("<@", boolean, jsonbContains(1), document, document).neverFailing(),
		defineOperator("?", boolean, jsonbHas, document, text).neverFailing(),
		defineOperator("?|", boolean, jsonbHasSome(true), document, textArray).neverFailing(),
		defineOperator("?&", boolean, jsonbHasSome(false), document, textArray).neverFailing(),
		define("jsonb_exists", boolean, jsonbHas, document, text).neverFailing(),
		define("jsonb_exists_any", boolean, jsonbHasSome(true), document, textArray).neverFailing(),
		define("jsonb_exists_all", boolean, jsonbHasSome(false), document, textArray).neverFailing(),
		defineOperator("||", document, editJSONB((*jsonbEditor).concatenate), document, document),
		defineOperator("-", document, editJSONB((*jsonbEditor).deleteName), document, text),
		defineOperator("-", document, editJSONB((*jsonbEditor).deleteNames), document, textArray),
		defineOperator("-", document, editJSONB((*jsonbEditor).deleteElement), document, types.Int),
		defineOperator("#-", document, editAtPath(jsonb.Delete, jsonb.Delete), document, textArray),
		define("jsonb_set", document, editAtPath(jsonb.Replace, jsonb.Set), document, textArray, document, boolean).
			withParams(editParams("create_if_missing"), Bool(true)),
		define("jsonb_insert", document, editAtPath(jsonb.InsertBefore, jsonb.InsertAfter), document, textArray, document, boolean).
			withParams(editParams("insert_after"), Bool(false)),
		define("jsonb_strip_nulls", document, editJSONB((*jsonbEditor).stripNulls), document, boolean).
			withParams(stripNullsParams, Bool(false)).neverFailing(),
		define("jsonb_pretty", text, prettyJSONB, document).neverFailing(),
	)
}

func (o *operand) jsonbAt(row int32) jsonb.Value { return o.textAt(row) }

func jsonbContains(outer int) func(*step) error {
	return func(s *step) error {
		out := s.outInts()
		for _, row := range s.live() {
			out[row] = int64(oneIf(s.args[outer].jsonbAt(row).Contains(s.args[1-outer].jsonbAt(row))))
		}
		return nil
	}
}

func jsonbHas(s *step) error {
	out := s.outInts()
	for _, row := range s.live() {
		out[row] = int64(oneIf(s.args[0].jsonbAt(row).Has(s.args[1].textAt(row))))
	}
	return nil
}

// jsonbHasSome looks for names until one is found or, unless any will do, one is missing.
func jsonbHasSome(anyWillDo bool) func(*step) error {
	return func(s *step) error {
		out, strings := s.outInts(), kept[keyList](s)
		for _, row := range s.live() {
			document, names, verdict := s.args[0].jsonbAt(row), s.args[1].arrayAt(row), !anyWillDo
			has := document.Has
			if document.Kind() == jsonb.Array {
				strings.reset()
				for _, element := range document.Members() {
					if element.Kind() == jsonb.String {
						strings.add(element.Scalar())
					}
				}
				strings.expect(names.Len())
				has = strings.has
			}
			for i := 0; i < names.Len() && verdict != anyWillDo; i++ {
				if !names.IsNull(i) {
					verdict = has(names.Text(i))
				}
			}
			out[row] = int64(oneIf(verdict))
		}
		return nil
	}
}

// jsonbEditor builds changed copies of documents.
type jsonbEditor struct {
	jsonb.Builder
	names keyList
	path  [][]byte
}

// editJSONB gives edit the first argument as the document, and the others as args.
func editJSONB(edit func(e *jsonbEditor, document jsonb.Value, args []*operand, row int32)) func(*step) error {
	return func(s *step) error {
		e := kept[jsonbEditor](s)
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			edit(e, s.args[0].jsonbAt(row), s.args[1:], row)
			return e.Finish(dst)
		})
	}
}

func (e *jsonbEditor) concatenate(document jsonb.Value, args []*operand, row int32) {
	e.Concatenation(document, args[0].jsonbAt(row))
}

func (e *jsonbEditor) deleteName(document jsonb.Value, args []*operand, row int32) {
	e.WithoutNames(document, func(name []byte) bool { return bytes.Equal(name, args[0].textAt(row)) })
}

func (e *jsonbEditor) deleteNames(document jsonb.Value, args []*operand, row int32) {
	names := e.list(args[0], row)
	e.names.reset()
	for _, name := range names {
		if name != nil {
			e.names.add(name)
		}
	}
	e.names.expect(document.Len())
	e.WithoutNames(document, e.names.has)
}

func (e *jsonbEditor) deleteElement(document jsonb.Value, args []*operand, row int32) {
	e.WithoutElement(document, int(args[0].intAt(row)))
}

func (e *jsonbEditor) stripNulls(document jsonb.Value, args []*operand, row int32) {
	e.WithoutNulls(document, args[0].isTrue(row))
}

// list returns the elements of a text array that has one dimension, with nil for NULL.
func (e *jsonbEditor) list(arg *operand, row int32) [][]byte {
	a := arg.arrayAt(row)
	if len(a.Dims()) > 1 {
		e.Fail(wrongSubscripts())
	}
	e.path = sized(e.path, a.Len())
	for i := range e.path {
		if e.path[i] = a.Text(i); a.IsNull(i) {
			e.path[i] = nil
		}
	}
	return e.path
}

// editAtPath takes one action or the other by the fourth argument, if there is one.
func editAtPath(ifFalse, ifTrue jsonb.Action) func(*step) error {
	return editJSONB(func(e *jsonbEditor, document jsonb.Value, args []*operand, row int32) {
		edit := jsonb.Edit{Action: ifFalse, Path: e.list(args[0], row)}
		if len(args) > 1 {
			if edit.Value = args[1].jsonbAt(row); args[2].isTrue(row) {
				edit.Action = ifTrue
			}
		}
		e.Edited(document, edit)
	})
}

func prettyJSONB(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) { return s.args[0].jsonbAt(row).AppendPretty(dst) })
}

func jsonToJSONB(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) { return jsonb.Parse(dst, s.args[0].textAt(row)) })
}

func jsonbToJSON(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) { return s.args[0].jsonbAt(row).AppendText(dst), nil })
}

func jsonbToScalar(s *step) error {
	cast := types.JSONCast{To: s.call.t}
	return s.eachValue(func(row int32) (types.Value, error) { return cast.Apply(s.args[0].jsonbAt(row)) })
}
