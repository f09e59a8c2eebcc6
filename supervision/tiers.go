package supervision

import (
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/tier"
)

// openTiers lets storage policies move files out of a folder that only this node has.
func (n *Node) openTiers(config Config, files blob.FS) (_ blob.FS, err error) {
	if _, isRemote := files.(blob.Remote); isRemote || config.Cluster != nil {
		return files, nil
	}
	env := tier.Env{Context: n.buckets.ctx, Dial: n.buckets.dial, Now: n.host.Now, Random: n.host.Random, LateUploads: config.Limits.LateUploads}
	if config.DataDir != "" {
		env.Cache = n.buckets.open
	}
	n.tiers, err = tier.Open(files, env)
	return n.tiers, err
}

// explainIdlePolicies is for a database that has come from a backup to a store in S3.
func (n *Node) explainIdlePolicies(config Config) {
	if policies := n.Catalog().StoragePolicies(); n.tiers == nil && len(policies) > 0 {
		config.Logger.Info("storage policies have no effect, since all files are in S3 already", "policies", len(policies))
	}
}
