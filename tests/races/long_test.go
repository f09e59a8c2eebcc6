//go:build long

package races

const allModelsWriteFiles = true

const buildRounds = 20

const incrementRounds = 500
