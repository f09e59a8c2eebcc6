package web

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/troupe-db/troupe/supervision"
)

func (m metrics) cluster(r *supervision.ClusterReading) {
	if r == nil {
		return
	}
	m.gauge("cluster_is_leader", "1 if this node leads.", flag[r.Leads], nil)
	m.gauge("cluster_is_cut_off", "1 while this node refuses statements, as it has no leader.", flag[r.IsCutOff], nil)
	m.gauge("cluster_epoch", "Rises with each change of leader, members or placement.", r.Epoch, nil)
	m.gauge("cluster_applied_index", "How far this node has applied Raft's log.", r.Applied, nil)
	m.gauge("cluster_tablet_groups", "Groups of tablets that this node owns.", r.Groups, nil)
	const nodes = "Members, as this node sees them."
	m.gauge("cluster_nodes", nodes, r.Alive, prometheus.Labels{"state": "alive"})
	m.gauge("cluster_nodes", nodes, r.Lost, prometheus.Labels{"state": "lost"})

	const bytes, frames = "Traffic with other nodes, before encryption.", "Frames of that traffic."
	sent, received := prometheus.Labels{"direction": "sent"}, prometheus.Labels{"direction": "received"}
	m.counter("cluster_bytes_total", bytes, r.SentBytes, sent)
	m.counter("cluster_bytes_total", bytes, r.ReceivedBytes, received)
	m.counter("cluster_frames_total", frames, r.SentFrames, sent)
	m.counter("cluster_frames_total", frames, r.ReceivedFrames, received)
	m.counter("cluster_losses_total", "Gaps in what other nodes' actors have sent.", r.Losses, nil)
	m.counter("cluster_images_total", "Copies of all the metadata that this node has sent or taken.", r.Images, nil)
}
