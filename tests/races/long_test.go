//go:build long

package races

const allModelsWriteFiles = true
