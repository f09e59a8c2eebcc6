package memory

import "testing"

const mebibyte = 1 << 20

func TestLargeAccountLeavesRoomForSmallOnes(t *testing.T) {
	budget := NewBudget(512 * mebibyte)
	large := budget.NewAccount()
	for large.Reserve(mebibyte) == nil {
	}
	if large.Held() != 480*mebibyte {
		t.Errorf("the large account holds %d bytes", large.Held())
	}
	for range 8 {
		if err := budget.NewAccount().Reserve(4 * mebibyte); err != nil {
			t.Fatal(err)
		}
	}
}

// One statement sits on all that it may keep, and the others then read back what they have spilled.
func TestAllowancesOfManyStatementsFit(t *testing.T) {
	budget := NewBudget(512 * mebibyte)
	for first := budget.NewAccount(); !first.IsTight(first.Held()); {
		first.Charge(mebibyte)
	}
	for i := range 16 {
		account := budget.NewAccount()
		if err := account.Reserve(account.Allowance()); err != nil {
			t.Fatalf("statement %d: %v", i, err)
		}
	}
}

func TestThreadsThatPushOutTheCacheTogetherBothFit(t *testing.T) {
	budget := NewBudget(512 * mebibyte)
	budget.TakeSpare(512 * mebibyte)
	var other func()
	budget.ReclaimFrom(func(bytes int64) {
		if interrupt := other; interrupt != nil {
			other = nil
			interrupt()
			budget.Release(bytes)
		}
	})
	reserve := func() {
		if err := budget.NewAccount().Reserve(mebibyte); err != nil {
			t.Error(err)
		}
	}
	other = reserve
	reserve()
}
