package exec

import (
	"sync"

	"github.com/troupe-db/troupe/internal/vector"
)

// PipelineID names a pipeline in a message, which may hold no pointer.
type PipelineID uint64

// Registry is how a tablet finds the pipeline that a fragment names.
// The zero Registry is empty, and any thread may use it.
type Registry struct {
	mutex     sync.Mutex
	pipelines map[PipelineID]*Pipeline
}

// Add makes id name p.
func (r *Registry) Add(id PipelineID, p *Pipeline) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.pipelines == nil {
		r.pipelines = map[PipelineID]*Pipeline{}
	}
	r.pipelines[id] = p
}

// Remove forgets id.
func (r *Registry) Remove(id PipelineID) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.pipelines, id)
}

// Feed feeds the pipeline that id names, if its query still wants rows.
func (r *Registry) Feed(id PipelineID, slot int, s vector.Scan) {
	r.mutex.Lock()
	p := r.pipelines[id]
	r.mutex.Unlock()
	if p != nil {
		p.Feed(slot, s)
	}
}
