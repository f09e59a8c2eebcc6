// Package access tests, over the wire, who gets in and what they may do.
package access
