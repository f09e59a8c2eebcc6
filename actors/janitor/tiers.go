package janitor

import "github.com/troupe-db/troupe/internal/host"

// tidyRestTicks spaces out the attempts while S3 is down.
const tidyRestTicks = 20

// tidier removes what storage policies leave behind. It is a chore apart, so that no other waits for S3.
type tidier struct {
	running   bool
	restTicks int
}

type tidied struct{ err error }

func (j *janitor) tidyTiers() {
	t, tiers := &j.tidier, j.env.Rowsets.Tiers
	if t.restTicks > 0 {
		t.restTicks--
	} else if !t.running && tiers.NeedsTidy() {
		t.running = true
		j.self.IO(func() host.Message { return tidied{tiers.Tidy()} })
	}
}

func (j *janitor) tidied(m tidied) {
	if j.tidier.running = false; j.failed("remove cold files", m.err) {
		j.tidier.restTicks = tidyRestTicks
	}
}
