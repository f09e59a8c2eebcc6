// Package models compares tables of every model with a plain map, under random writes, compactions and restarts.
// It also compares indexed tables with plain ones.
package models
