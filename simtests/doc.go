// Package simtests runs a whole node, or a cluster of them, on one thread, under faults, in an order
// that a seed decides, and checks what its clients see. docs/testing.md says how to use it.
//
//	trial.go, config.go, tables.go, workload.go   what a seed decides before the run
//	writes.go, joins.go, blocks.go, bank.go       the statements and transactions among that
//	simulation.go, actions.go                     a run: a sequence of actions, each one line of a trace
//	machine.go, cluster.go, network.go            where nodes run, and what they share
//	random.go, replay.go, script_test.go          who chooses those actions
//	client.go, transaction.go, operator.go        the code that runs outside the node
//	history.go, verdict.go, watch.go, liveness.go what is checked and counted
//	cluster_faults.go, _operator.go, _checks.go   what is done to a cluster, and checked, besides
//	cluster_commits.go, witness.go                when its commits take effect, and who reads where it lags
//	mirrors.go, mirror_peer.go, mirror_checks.go  a subscription to the model of PostgreSQL in source/
//	cycles.go                                     which deadlocks are real
//	shrink.go, diagram.go                         help with a failure
package simtests
