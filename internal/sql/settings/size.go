package settings

import (
	"math"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// defaultTempFileBytes lets a sort of some hundred million rows finish, and ends a runaway before it fills a server's disk.
const defaultTempFileBytes = 16 << 30

// sizeUnits ascend, each 1,024 times the last.
var sizeUnits = []string{"B", "kB", "MB", "GB", "TB"}

// kilobytes reads a number with a unit, or of kilobytes, and rounds it to those.
func (a assignment) kilobytes() (int64, error) {
	match := quantityPattern.FindStringSubmatch(a.value)
	if match == nil {
		return 0, a.invalid()
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		i := slices.Index(sizeUnits, match[2])
		if i < 0 {
			return 0, a.invalid().WithHint(`Valid units for this parameter are "B", "kB", "MB", "GB", and "TB".`)
		}
		// A fraction counts in whole units of the next size.
		size = math.Ldexp(math.RoundToEven(size*1024), 10*(i-2))
	}
	if size = math.RoundToEven(size); size > math.MaxInt32 || size < math.MinInt32 {
		return 0, a.invalid().WithHint("Value exceeds integer range.")
	}
	return int64(size), nil
}

// showKilobytes uses the largest unit that leaves no fraction.
func showKilobytes(size int64) string {
	if size <= 0 {
		return strconv.FormatInt(size, 10)
	}
	unit := 1
	for ; size%1024 == 0; size /= 1024 {
		unit++
	}
	return strconv.FormatInt(size, 10) + sizeUnits[unit]
}

func setTempFileLimit(a assignment) (string, error) {
	size, err := a.kilobytes()
	if err == nil && size < -1 {
		err = sqlerr.New(sqlerr.InvalidParameterValue, `%d kB is outside the valid range for parameter "%s" (-1 kB .. %d kB)`, size, a.variable.name, math.MaxInt32)
	}
	a.settings.tempFileBytes = size << 10
	return showKilobytes(size), err
}
