//go:build !long

package models

const defaultSeeds = 6
