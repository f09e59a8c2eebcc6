//go:build !long

package races

// allModelsWriteFiles is slow, since each write then creates and syncs a file.
const allModelsWriteFiles = false
