package operation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/object/objecttest"
	"virtgo.kubevirt/internal/operation"
	"virtgo.kubevirt/internal/wait"
)

type judged struct {
	object  string
	state   wait.State
	summary string
}

func check(t *testing.T, judge func(object.Object) wait.Verdict, cases map[string]judged) {
	t.Helper()
	t.Parallel()
	cases["vanished"] = judged{``, wait.Failed, "deleted"}
	cases["no status"] = judged{`{kind: Any}`, wait.Pending, "not yet seen"}
	for name, c := range cases {
		verdict := judge(objecttest.Parse(t, c.object))
		assert.Equal(t, c.state, verdict.State, name)
		assert.Contains(t, verdict.Summary, c.summary, name)
	}
}

func TestMigration(t *testing.T) {
	const held = `metadata: {finalizers: [kubevirt.io/migrationJobFinalize]}`
	check(t, operation.Migration, map[string]judged{
		"no target":       {`{status: {phase: Scheduling}}`, wait.Pending, "another node"},
		"running":         {`{status: {phase: Running}}`, wait.Pending, "Running"},
		"quota":           {`{status: {phase: Pending, conditions: [{type: migrationRejectedByResourceQuota, status: "True"}]}}`, wait.Pending, "quota"},
		"nodes to come":   {`{` + held + `, status: {phase: Succeeded}}`, wait.Pending, "being recorded"},
		"cause to come":   {`{` + held + `, status: {phase: Failed}}`, wait.Pending, "being recorded"},
		"moved":           {`{` + held + `, status: {phase: Succeeded, migrationState: {completed: true, sourceNode: a, targetNode: b}}}`, wait.Done, "from node a to node b"},
		"no details":      {`{status: {phase: Succeeded}}`, wait.Done, "succeeded"},
		"failed":          {`{` + held + `, status: {phase: Failed, migrationState: {failed: true, failureReason: too slow}}}`, wait.Failed, "too slow"},
		"never scheduled": {`{status: {phase: Failed}}`, wait.Failed, "no other node"},
		"cancelling":      {`{metadata: {deletionTimestamp: now}, status: {phase: Running}}`, wait.Pending, "being cancelled"},
		"cancelled":       {`{` + held + `, status: {phase: Failed, conditions: [{type: migrationAbortRequested, status: "True"}]}}`, wait.Failed, "was cancelled"},
	})
}

func TestSnapshot(t *testing.T) {
	check(t, operation.Snapshot, map[string]judged{
		"not locked": {`{status: {phase: InProgress, conditions: [{type: Progressing, status: "False", reason: Source not locked}]}}`, wait.Pending, "Source not locked"},
		"no source": {`{spec: {source: {kind: VirtualMachine, name: web}},
			status: {phase: InProgress, conditions: [{type: Progressing, status: "False", reason: Source does not exist}]}}`, wait.Stuck, "VirtualMachine web"},
		"no claim":      {`{status: {conditions: [{type: Progressing, status: "False", reason: "Source not locked source a/b volume doesnt exist: data"}]}}`, wait.Stuck, "volume doesnt exist: data"},
		"storage error": {`{status: {phase: InProgress, error: {message: pool is full}}}`, wait.Stuck, "pool is full"},
		"not usable":    {`{status: {phase: Succeeded, readyToUse: false}}`, wait.Pending, "not yet made it ready"},
		"ready":         {`{status: {phase: Succeeded, readyToUse: true}}`, wait.Done, "ready to use"},
		"deadline":      {`{status: {phase: Failed, conditions: [{type: Failure, status: "True", reason: snapshot deadline exceeded}]}}`, wait.Failed, "deadline exceeded"},
	})
}

func TestRestore(t *testing.T) {
	check(t, operation.Restore, map[string]judged{
		"stopping its target": {`{status: {conditions: [{type: Progressing, status: "False", reason: "Operation cannot be fulfilled: VM is not running"}]}}`, wait.Pending, "not running"},
		"no snapshot":         {`{status: {conditions: [{type: Progressing, status: "False", reason: VMSnapshot a/b does not exist}]}}`, wait.Stuck, "a/b"},
		"refused":             {`{status: {conditions: [{type: Failure, status: "True", reason: must be powered off}]}}`, wait.Failed, "powered off"},
		"complete":            {`{status: {complete: true}}`, wait.Done, "complete"},
	})
}

func TestClone(t *testing.T) {
	check(t, operation.Clone, map[string]judged{
		"no source":    {`{status: {conditions: [{type: Ready, status: "False", reason: "Source doesnt exist: VirtualMachine a/b"}]}}`, wait.Stuck, "a/b"},
		"unfit disk":   {`{status: {conditions: [{type: Ready, status: "False", reason: Virtual Machine volume root does not support snapshots}]}}`, wait.Stuck, "root"},
		"other reason": {`{status: {conditions: [{type: Ready, status: "False", reason: not yet}]}}`, wait.Pending, "not yet"},
		"restoring":    {`{status: {phase: RestoreInProgress, restoreName: tmp-1}}`, wait.Pending, "tmp-1"},
		"failed":       {`{status: {phase: Failed}}`, wait.Failed, "failed"},
		"done":         {`{status: {phase: Succeeded, targetName: copy}}`, wait.Done, "copy"},
	})
}
