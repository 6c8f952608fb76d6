package status_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/status"
)

type operationCase struct {
	object  string
	state   verdict.State
	summary string
}

func checkOperations(t *testing.T, judge func(object.Object) verdict.Verdict, cases map[string]operationCase) {
	t.Helper()
	t.Parallel()
	cases["vanished"] = operationCase{``, verdict.Failed, "deleted"}
	cases["no status"] = operationCase{`{kind: Any}`, verdict.Pending, "not yet seen"}
	for name, c := range cases {
		verdict := judge(objecttest.Parse(t, c.object))
		assert.Equal(t, c.state, verdict.State, name)
		assert.Contains(t, verdict.Summary, c.summary, name)
	}
}

func TestMigration(t *testing.T) {
	const held = `metadata: {finalizers: [kubevirt.io/migrationJobFinalize]}`
	checkOperations(t, status.Migration, map[string]operationCase{
		"no target":       {`{status: {phase: Scheduling}}`, verdict.Pending, "another node"},
		"running":         {`{status: {phase: Running}}`, verdict.Pending, "Running"},
		"quota":           {`{status: {phase: Pending, conditions: [{type: migrationRejectedByResourceQuota, status: "True"}]}}`, verdict.Pending, "quota"},
		"nodes to come":   {`{` + held + `, status: {phase: Succeeded}}`, verdict.Pending, "being recorded"},
		"cause to come":   {`{` + held + `, status: {phase: Failed}}`, verdict.Pending, "being recorded"},
		"moved":           {`{` + held + `, status: {phase: Succeeded, migrationState: {completed: true, sourceNode: a, targetNode: b}}}`, verdict.Done, "from node a to node b"},
		"no details":      {`{status: {phase: Succeeded}}`, verdict.Done, "succeeded"},
		"failed":          {`{` + held + `, status: {phase: Failed, migrationState: {failed: true, failureReason: too slow}}}`, verdict.Failed, "too slow"},
		"never scheduled": {`{metadata: {uid: a}, status: {phase: Failed, migrationState: {sourcePod: p}}}`, verdict.Failed, "no other node"},
		"another's state": {`{metadata: {uid: a}, status: {phase: Failed, migrationState: {migrationUid: b, abortRequested: true}}}`, verdict.Failed, "no other node"},
		"cancelling":      {`{metadata: {deletionTimestamp: now}, status: {phase: Running}}`, verdict.Pending, "being cancelled"},
		"cancelled":       {`{` + held + `, status: {phase: Failed, conditions: [{type: migrationAbortRequested, status: "True"}]}}`, verdict.Failed, "was cancelled"},
	})
}

func TestSnapshot(t *testing.T) {
	checkOperations(t, status.Snapshot, map[string]operationCase{
		"not locked": {`{status: {phase: InProgress, conditions: [{type: Progressing, status: "False", reason: Source not locked}]}}`, verdict.Pending, "Source not locked"},
		"no source": {`{spec: {source: {kind: VirtualMachine, name: web}},
			status: {phase: InProgress, conditions: [{type: Progressing, status: "False", reason: Source does not exist}]}}`, verdict.Stuck, "VirtualMachine web"},
		"no PVC":        {`{status: {conditions: [{type: Progressing, status: "False", reason: "Source not locked source a/b volume doesnt exist: data"}]}}`, verdict.Stuck, "volume doesnt exist: data"},
		"storage error": {`{status: {phase: InProgress, error: {message: pool is full}}}`, verdict.Stuck, "pool is full"},
		"not usable":    {`{status: {phase: Succeeded, readyToUse: false}}`, verdict.Pending, "not yet made it ready"},
		"ready":         {`{status: {phase: Succeeded, readyToUse: true}}`, verdict.Done, "ready to use"},
		"deadline":      {`{status: {phase: Failed, conditions: [{type: Failure, status: "True", reason: snapshot deadline exceeded}]}}`, verdict.Failed, "deadline exceeded"},
	})
}

func TestRestore(t *testing.T) {
	checkOperations(t, status.Restore, map[string]operationCase{
		"stopping its target": {`{status: {conditions: [{type: Progressing, status: "False", reason: "Operation cannot be fulfilled: VM is not running"}]}}`, verdict.Pending, "not running"},
		"no snapshot":         {`{status: {conditions: [{type: Progressing, status: "False", reason: VMSnapshot a/b does not exist}]}}`, verdict.Stuck, "a/b"},
		"refused":             {`{status: {conditions: [{type: Failure, status: "True", reason: must be powered off}]}}`, verdict.Failed, "powered off"},
		"complete":            {`{status: {complete: true}}`, verdict.Done, "complete"},
	})
}

func TestClone(t *testing.T) {
	checkOperations(t, status.Clone, map[string]operationCase{
		"no source":    {`{status: {conditions: [{type: Ready, status: "False", reason: "Source doesnt exist: VirtualMachine a/b"}]}}`, verdict.Stuck, "a/b"},
		"unfit disk":   {`{status: {conditions: [{type: Ready, status: "False", reason: Virtual Machine volume root does not support snapshots}]}}`, verdict.Stuck, "root"},
		"other reason": {`{status: {conditions: [{type: Ready, status: "False", reason: not yet}]}}`, verdict.Pending, "not yet"},
		"restoring":    {`{status: {phase: RestoreInProgress, restoreName: tmp-1}}`, verdict.Pending, "tmp-1"},
		"failed":       {`{status: {phase: Failed}}`, verdict.Failed, "failed"},
		"done":         {`{status: {phase: Succeeded, targetName: copy}}`, verdict.Done, "copy"},
	})
}
