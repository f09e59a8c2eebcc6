package filter

// Predicate is a DELETE's condition in the form that a tablet can store.
// It holds for the rows that meet every one of Match and none of Except.
type Predicate struct {
	// Text is the condition as SQL.
	Text          string
	Match, Except []Condition
}
