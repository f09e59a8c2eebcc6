// Package models compares tables of every model with a plain map, under random writes, compactions and restarts.
package models
