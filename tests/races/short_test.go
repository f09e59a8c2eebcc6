//go:build !long

package races

// allModelsWriteFiles is slow, since each write then creates and syncs a file.
const allModelsWriteFiles = false

// buildRounds is how often each kind of index is built during a race.
const buildRounds = 1

const incrementRounds = 80
