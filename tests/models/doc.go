// Package models compares tables of every model with a plain map, under random loads, restarts and panics.
package models
