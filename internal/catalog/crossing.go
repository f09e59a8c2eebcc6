package catalog

import (
	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func init() {
	pack.Remember[Table]()
	pack.Rebuild(func(t *Table) {
		// One that is yet to be created has no ids to look up.
		if t.ID != 0 {
			t.deriveLookup()
			t.deriveIndexes()
		}
	})
	// Every table from Only has that of the whole, which may be far larger than it is.
	pack.Remember[partitionLookup]()
	pack.As(func(l partitionLookup) []Partition { return l.of },
		func(of []Partition) (partitionLookup, error) { return *newPartitionLookup(of), nil })
	pack.As(withoutCatalog, func(e portableEdited) (Edited, error) {
		return Edited{Diff: e.diff, Notices: e.notices, IDs: e.ids}, nil
	})
}

// portableEdited lacks Catalog and Diff.Superseded, which only the publisher's node has a use for.
type portableEdited struct {
	diff    Diff
	notices []sqlerr.Notice
	ids     int
}

func withoutCatalog(e Edited) portableEdited {
	e.Diff.Superseded = nil
	return portableEdited{e.Diff, e.Notices, e.IDs}
}

// Every Edit may be a step of a commit.
func init() {
	pack.Register[AbandonRollups]()
	pack.Register[AddCheck]()
	pack.Register[AddColumn]()
	pack.Register[AddIdentity]()
	pack.Register[AddPartitions]()
	pack.Register[AddPrimaryKey]()
	pack.Register[AddRollups]()
	pack.Register[AddTemporaryPartitions]()
	pack.Register[AlterDefaults]()
	pack.Register[AlterJob]()
	pack.Register[AlterMaterialized]()
	pack.Register[AlterRole]()
	pack.Register[AlterSequence]()
	pack.Register[AlterStoragePolicy]()
	pack.Register[AlterSubscription]()
	pack.Register[AlterTable]()
	pack.Register[As]()
	pack.Register[CommentColumn]()
	pack.Register[CommentConstraint]()
	pack.Register[Comment]()
	pack.Register[ConfigureRole]()
	pack.Register[CreateDatabase]()
	pack.Register[CreateIndex]()
	pack.Register[CreateJob]()
	pack.Register[CreateResource]()
	pack.Register[CreateRole]()
	pack.Register[CreateSchema]()
	pack.Register[CreateSequence]()
	pack.Register[CreateStoragePolicy]()
	pack.Register[CreateSubscription]()
	pack.Register[CreateTable]()
	pack.Register[CreateView]()
	pack.Register[DropColumn]()
	pack.Register[DropConstraint]()
	pack.Register[DropDatabase]()
	pack.Register[DropIndex]()
	pack.Register[DropOwned]()
	pack.Register[DropPartitions]()
	pack.Register[DropPrimaryKey]()
	pack.Register[DropRelations]()
	pack.Register[DropResource]()
	pack.Register[DropRole]()
	pack.Register[DropRollup]()
	pack.Register[DropSchemas]()
	pack.Register[DropStoragePolicy]()
	pack.Register[DropSubscription]()
	pack.Register[DropTemporaryPartitions]()
	pack.Register[DropTemporary]()
	pack.Register[EnsurePartitions]()
	pack.Register[ExpireBin]()
	pack.Register[FreeDiscarded]()
	pack.Register[GrantPrivileges]()
	pack.Register[GrantRoles]()
	pack.Register[Mirroring]()
	pack.Register[MoveColumn]()
	pack.Register[NoteMirrors]()
	pack.Register[OrderColumns]()
	pack.Register[OwnSequence]()
	pack.Register[PromotePartitions]()
	pack.Register[ReassignOwned]()
	pack.Register[RecordRefresh]()
	pack.Register[Recover]()
	pack.Register[RenameColumn]()
	pack.Register[RenameConstraint]()
	pack.Register[RenamePartition]()
	pack.Register[RenameRole]()
	pack.Register[RenameRollup]()
	pack.Register[Rename]()
	pack.Register[RenewTablets]()
	pack.Register[ReplacePartitions]()
	pack.Register[ReserveIDs]()
	pack.Register[ReservePlanes]()
	pack.Register[RevealRollups]()
	pack.Register[Rotate]()
	pack.Register[SetBuckets]()
	pack.Register[SetColumnType]()
	pack.Register[SetDefault]()
	pack.Register[SetFilters]()
	pack.Register[SetIdentity]()
	pack.Register[SetJobState]()
	pack.Register[SetKey]()
	pack.Register[SetNotNull]()
	pack.Register[SetOwner]()
	pack.Register[SetPartitionPolicy]()
	pack.Register[SetRotation]()
	pack.Register[SetSchema]()
	pack.Register[SwapNames]()
	pack.Register[TruncateTable]()
	pack.Register[ValidateCheck]()
	pack.Register[WithIDs]()
}
