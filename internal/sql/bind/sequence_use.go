package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// sequenceLiteral returns the string by which a call names its sequence, or nil if it does not.
func sequenceLiteral(node parse.Expr) *parse.Literal {
	call, isCall := node.(*parse.Call)
	if !isCall || len(call.Args) == 0 || !slices.Contains([]string{"nextval", "currval", "setval"}, call.Name) {
		return nil
	}
	arg := call.Args[0]
	if cast, ok := arg.(*parse.Cast); ok && cast.Type.Name == "regclass" && !cast.Type.Array && cast.Pos > parse.Start(cast) {
		arg = cast.Operand
	}
	if literal, ok := arg.(*parse.Literal); ok && literal.Kind == parse.StringLiteral {
		return literal
	}
	return nil
}

// sequenceCall ties a call to its sequence, so that a default or a view follows a rename and outlasts no drop.
func (s scope) sequenceCall(n *parse.Call, name *parse.Literal) (expr.Expr, error) {
	id, err := s.mentionedSequence(name)
	if err != nil {
		return nil, pointAt(name, err)
	}
	if s.noting != nil {
		s.note(name.Pos, parse.RegClassEnd(s.noting.SQL, name.Pos), catalog.Mention{Kind: catalog.SequenceMention, Object: id})
	}
	rest, err := s.scalars(n.Args[1:]...)
	if err != nil {
		return nil, err
	}
	e, err := s.build.NamedFunction(n.Name, append([]expr.Expr{s.sequenceReference(id)}, rest...), n.Names)
	return e, blame(err, n.Args[1:]...)
}

func (b *binder) sequenceReference(id catalog.ID) expr.Expr {
	_, path := b.env.Catalog.Relation(id)
	return &expr.Const{Value: types.ReferenceValue(uint32(id), parse.QuoteName(path.Name)), T: types.Of(types.RegClass)}
}

func (b *binder) mentionedSequence(name *parse.Literal) (catalog.ID, error) {
	if b.stored != nil {
		if at := slices.IndexFunc(b.stored.Mentions, func(m catalog.Mention) bool { return m.Start == name.Position()-1 }); at >= 0 {
			return b.stored.Mentions[at].Object, nil
		}
	}
	oid, err := b.build.Clock.ParseText(types.Of(types.RegClass), []byte(name.Text))
	if err != nil {
		return 0, err
	}
	id, _ := oid.Reference()
	_, err = sequenceByOID(b.env.Catalog, id)
	return catalog.ID(id), err
}

func sequenceByOID(c *catalog.Catalog, oid uint32) (*catalog.Sequence, error) {
	switch kind, path := c.Relation(catalog.ID(oid)); kind {
	case catalog.SequenceKind:
		return c.SequenceByID(catalog.ID(oid)), nil
	case "":
		return nil, sqlerr.New(sqlerr.UndefinedTable, "could not open relation with OID %d", oid)
	default:
		return nil, catalog.SequenceKind.Mismatch(path.Name)
	}
}

// sequenceRow is what a query finds in a sequence.
func (b *binder) sequenceRow(sequence *catalog.Sequence) (*vector.Batch, error) {
	progress, err := b.env.Sequences.Progress(sequence)
	if err != nil {
		return nil, err
	}
	row := vector.NewBatch(catalog.TypesOf(catalog.SequenceColumns))
	row.AppendValues(types.IntValue(progress.Last), types.IntValue(0), types.BoolValue(progress.Called))
	return row, nil
}

// sequenceFor finds one on which the current role has any of some privileges.
func (s *session) sequenceFor(oid uint32, anyOf catalog.Privileges) (*catalog.Sequence, error) {
	sequence, err := sequenceByOID(s.env.Catalog, oid)
	if err != nil {
		return nil, err
	}
	return sequence, s.env.require(s.env.Settings.Role(), sequence.ID, anyOf)
}

func (s *session) sequenceToMove(function string, oid uint32, anyOf catalog.Privileges) (*catalog.Sequence, error) {
	sequence, err := s.sequenceFor(oid, anyOf)
	if err == nil && s.env.Settings.ReadOnly() && s.env.Catalog.SchemaByID(sequence.Schema).Owner == 0 {
		err = sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s() in a read-only transaction", function)
	}
	return sequence, err
}

func (s *session) NextValues(oid uint32, values []int64) error {
	sequence, err := s.sequenceToMove("nextval", oid, catalog.Usage|catalog.Update)
	if err != nil {
		return err
	}
	return s.env.Sequences.Take(sequence, values)
}

// counterSession moves a column's own counter, for which the privilege to write the table is enough.
type counterSession struct{ *session }

func (s counterSession) NextValues(oid uint32, values []int64) error {
	sequence, err := sequenceByOID(s.env.Catalog, oid)
	if err != nil {
		return err
	}
	return s.env.Sequences.Take(sequence, values)
}

// generatedValue returns the next value of a column's counter.
func (b *binder) generatedValue(column *catalog.Column) (expr.Expr, error) {
	generating := &binder{env: b.env, build: b.build}
	generating.build.Session = counterSession{b.build.Session.(*session)}
	return generating.bindDefault(&catalog.Column{Name: column.Name, Type: column.Type, Default: catalog.NextValue(column.Counter.ID)})
}

func (s *session) SetValue(oid uint32, value int64, called bool) error {
	sequence, err := s.sequenceToMove("setval", oid, catalog.Update)
	if err != nil {
		return err
	}
	return s.env.Sequences.Set(sequence, value, called)
}

func (s *session) CurrentValue(oid uint32) (int64, error) {
	sequence, err := s.sequenceFor(oid, catalog.Usage|catalog.Select)
	if err != nil {
		return 0, err
	}
	return s.env.Sequences.Current(sequence)
}

func (s *session) LastValue() (int64, error) {
	last := s.env.Sequences.Last()
	if s.env.Catalog.SequenceByID(last) == nil {
		return 0, sqlerr.New(sqlerr.ObjectNotInState, "lastval is not yet defined in this session")
	}
	return s.CurrentValue(uint32(last))
}

func (s *session) SerialSequence(tableName, column string) (string, error) {
	reference, err := types.Clock{Names: s}.ParseText(types.Of(types.RegClass), []byte(tableName))
	if err != nil {
		return "", err
	}
	oid, _ := reference.Reference()
	table := s.env.Catalog.TableByID(catalog.ID(oid))
	if table == nil {
		return "", nil
	}
	position, err := columnPosition(table, parse.Ident{Text: column})
	for _, sequence := range s.env.Catalog.OwnedSequences(table.ID) {
		if err == nil && sequence.Column == table.Columns[position].ID {
			return s.env.Speller().Qualified(sequence.ID), nil
		}
	}
	return "", err
}
