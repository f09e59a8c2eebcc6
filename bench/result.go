package main

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// result is rows in the order that they were returned.
type result [][]cell

type cell struct {
	Text string
	Null bool
	// Kind matters only in a reference.
	Kind kind
}

// kind says how a value is compared.
type kind uint8

const (
	textual kind = iota
	exact
	floating
)

// tolerance is the relative error allowed against a float, whose last digits depend on the order of its sum.
const tolerance = 1e-9

// differsFrom describes the first difference from a reference, if any.
func (r result) differsFrom(reference result) error {
	if len(r) != len(reference) {
		return fmt.Errorf("got %d rows, want %d", len(r), len(reference))
	}
	for i, row := range reference {
		if len(r[i]) != len(row) {
			return fmt.Errorf("got %d columns, want %d", len(r[i]), len(row))
		}
		for j, want := range row {
			if got := r[i][j]; !got.equals(want) {
				return fmt.Errorf("row %d, column %d: got %v, want %v", i+1, j+1, got, want)
			}
		}
	}
	return nil
}

// untied returns r with its rows in the reference's order wherever those are tied on the given columns.
func (r result) untied(reference result, sortedBy []int) result {
	if sortedBy == nil || len(r) != len(reference) {
		return r
	}
	r = slices.Clone(r)
	for i, want := range reference {
		for j := i; j < len(r); j++ {
			if slices.ContainsFunc(sortedBy, func(column int) bool { return reference[j][column] != want[column] }) {
				break
			}
			if slices.EqualFunc(r[j], want, cell.equals) {
				r[i], r[j] = r[j], r[i]
				break
			}
		}
	}
	return r
}

func (c cell) equals(reference cell) bool {
	switch {
	case c.Null || reference.Null:
		return c.Null == reference.Null
	case reference.Kind == exact:
		got, gotOK := new(big.Rat).SetString(c.Text)
		want, wantOK := new(big.Rat).SetString(reference.Text)
		return gotOK && wantOK && got.Cmp(want) == 0
	case reference.Kind == floating:
		got, gotErr := strconv.ParseFloat(c.Text, 64)
		want, wantErr := strconv.ParseFloat(reference.Text, 64)
		return gotErr == nil && wantErr == nil && math.Abs(got-want) <= tolerance*math.Abs(want)
	default:
		return c.Text == reference.Text
	}
}

func (c cell) String() string {
	if c.Null {
		return "NULL"
	}
	return strconv.Quote(c.Text)
}
