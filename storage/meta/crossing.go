package meta

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/pack"
)

func init() {
	pack.Try(func(rows *roaring.Bitmap) ([]byte, error) {
		if rows == nil {
			return nil, nil
		}
		return rows.ToBytes()
	}, func(stored []byte) (*roaring.Bitmap, error) {
		if stored == nil {
			return nil, nil
		}
		rows := roaring.New()
		return rows, rows.UnmarshalBinary(stored)
	})
}
