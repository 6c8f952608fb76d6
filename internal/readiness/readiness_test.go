package readiness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/object/objecttest"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/wait"
)

const (
	daemonSet  = `apiVersion: apps/v1, kind: DaemonSet, metadata: {generation: 2}`
	deployment = `apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}`
	pod        = `apiVersion: v1, kind: Pod`
	batchJob   = `apiVersion: batch/v1, kind: Job`
	machine    = `apiVersion: kubevirt.io/v1alpha3, kind: VirtualMachine, metadata: {generation: 3}`
	pool       = `apiVersion: pool.kubevirt.io/v1beta1, kind: VirtualMachinePool`
	replicaSet = `apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceReplicaSet`
	kubeVirt   = `apiVersion: kubevirt.io/v1, kind: KubeVirt, metadata: {generation: 2}`
	custom     = `apiVersion: example.org/v1, kind: Widget, metadata: {generation: 2}`

	stopped   = `status: {printableStatus: Stopped, conditions: [{type: Ready, status: "False", reason: VMINotExists}]}`
	running   = `status: {observedGeneration: 1, created: true, printableStatus: Running, conditions: [{type: Ready, status: "True"}]}`
	available = `{type: Available, status: "True"}`
	badImage  = `status: {phase: Pending, containerStatuses: [{name: app, state: {waiting: {reason: ImagePullBackOff, message: no such image}}}]}`
)

type judged struct {
	object  string
	state   wait.State
	summary string
}

func check(t *testing.T, rule Rule, cases map[string]judged) {
	t.Helper()
	t.Parallel()
	for name, c := range cases {
		verdict := rule.Judge(objecttest.Parse(t, "{"+c.object+"}"))
		assert.Equal(t, c.state, verdict.State, "%s: %s", name, verdict.Summary)
		assert.Contains(t, verdict.Summary, c.summary, name)
	}
}

func TestBuiltInKinds(t *testing.T) {
	const scheduled = `desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2`
	check(t, Rule{Binding: func(string) storage.Binding { return storage.BindsLate }}, map[string]judged{
		"daemon set without a status":  {daemonSet, wait.Pending, "observedGeneration"},
		"daemon set with none ready":   {daemonSet + `, status: {observedGeneration: 2, ` + scheduled + `}`, wait.Pending, "0/2"},
		"daemon set of an older spec":  {daemonSet + `, status: {observedGeneration: 1, numberAvailable: 2, numberReady: 2, ` + scheduled + `}`, wait.Pending, "generation 1"},
		"daemon set ready":             {daemonSet + `, status: {observedGeneration: 2, numberAvailable: 2, numberReady: 2, ` + scheduled + `}`, wait.Done, ""},
		"deployment without a status":  {deployment, wait.Pending, "0/1"},
		"deployment past its deadline": {deployment + `, status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, wait.Stuck, "deadline"},
		"deployment over quota":        {deployment + `, status: {conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}`, wait.Pending, "quota"},
		"deployment refused":           {deployment + `, status: {conditions: [{type: ReplicaFailure, status: "True", message: no account}]}`, wait.Stuck, "no account"},
		"stateful set updated by hand": {`apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 2, updateStrategy: {type: OnDelete}}`, wait.Pending, "0/2"},
		"pod failed":                   {pod + `, status: {phase: Failed, reason: Evicted}`, wait.Failed, "Evicted"},
		"pod completed":                {pod + `, status: {phase: Succeeded}`, wait.Done, ""},
		"pod without room":             {pod + `, status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, wait.Pending, "Unschedulable"},
		"pod with a bad image":         {pod + `, ` + badImage, wait.Stuck, "no such image"},
		"job running":                  {batchJob + `, status: {startTime: now, active: 1}`, wait.Pending, "active: 1"},
		"job complete":                 {batchJob + `, status: {conditions: [{type: Complete, status: "True"}]}`, wait.Done, ""},
		"job failed":                   {batchJob + `, status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`, wait.Failed, "Backoff"},
		"load balancer, no address":    {`apiVersion: v1, kind: Service, spec: {type: LoadBalancer, clusterIP: a}`, wait.Pending, "address"},
		"claim that binds late":        {`apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: late}, status: {phase: Pending}`, wait.Done, "first"},
		"config map":                   {`apiVersion: v1, kind: ConfigMap`, wait.Done, ""},
		"being deleted":                {`apiVersion: v1, kind: ConfigMap, metadata: {deletionTimestamp: now}`, wait.Pending, "deleted"},
		"custom kind, not ready":       {custom + `, status: {conditions: [{type: Ready, status: "False", reason: Warming}]}`, wait.Pending, "Warming"},
		"custom kind, old condition":   {custom + `, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`, wait.Pending, "generation 1"},
		"custom kind, not available":   {custom + `, status: {conditions: [{type: Available, status: "False", reason: Warming}]}`, wait.Pending, "Warming"},
		"custom kind, available":       {custom + `, status: {conditions: [` + available + `]}`, wait.Done, ""},
		"custom kind, Ready decides":   {custom + `, status: {conditions: [{type: Ready, status: "True"}, {type: Available, status: "False"}]}`, wait.Done, ""},
		"namesake in another group":    {`apiVersion: example.org/v1, kind: VirtualMachine`, wait.Done, ""},
	})
}

func TestKubeVirtKinds(t *testing.T) {
	const starts = `virtualMachineTemplate: {spec: {runStrategy: Always}}`
	check(t, Rule{}, map[string]judged{
		"new machine":             {machine + `, spec: {runStrategy: Always}`, wait.Pending, "not yet seen"},
		"running machine":         {machine + `, spec: {runStrategy: Always}, ` + running, wait.Done, ""},
		"halted machine":          {machine + `, spec: {runStrategy: Halted}, ` + stopped, wait.Pending, "Stopped"},
		"new instance":            {`apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance`, wait.Pending, ""},
		"new migration":           {`apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceMigration`, wait.Pending, "migration"},
		"new snapshot":            {`apiVersion: snapshot.kubevirt.io/v1alpha1, kind: VirtualMachineSnapshot`, wait.Pending, "snapshot"},
		"new restore":             {`apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore`, wait.Pending, "restore"},
		"new clone":               {`apiVersion: clone.kubevirt.io/v1beta1, kind: VirtualMachineClone`, wait.Pending, "clone"},
		"new data volume":         {`apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume`, wait.Pending, ""},
		"new data source":         {`apiVersion: cdi.kubevirt.io/v1beta1, kind: DataSource`, wait.Pending, "no conditions"},
		"new empty pool":          {pool + `, spec: {replicas: 0}`, wait.Pending, "not yet seen"},
		"pool starting":           {pool + `, spec: {replicas: 2, ` + starts + `}, status: {replicas: 2}`, wait.Pending, "0 of 2"},
		"pool scaling in":         {pool + `, spec: {replicas: 1, ` + starts + `}, status: {replicas: 2, readyReplicas: 1}`, wait.Pending, "2 exist"},
		"pool of halted machines": {pool + `, spec: {replicas: 2, virtualMachineTemplate: {spec: {running: false}}}, status: {replicas: 2}`, wait.Done, ""},
		"pool paused":             {pool + `, spec: {replicas: 2, paused: true, ` + starts + `}, status: {replicas: 1}`, wait.Stuck, "paused"},
		"set of the default size": {replicaSet + `, status: {replicas: 1, readyReplicas: 1}`, wait.Done, ""},
		"set scaled to nothing":   {replicaSet + `, spec: {replicas: 0}, status: {labelSelector: a=b}`, wait.Done, ""},
		"set refused":             {replicaSet + `, status: {conditions: [{type: ReplicaFailure, status: "True", message: no memory}]}`, wait.Stuck, "no memory"},
		"KubeVirt, no operator":   {kubeVirt, wait.Pending, "operator"},
		"KubeVirt deploying":      {kubeVirt + `, status: {phase: Deploying}`, wait.Pending, "Deploying"},
		"KubeVirt updating":       {kubeVirt + `, status: {phase: Deployed, conditions: [` + available + `, {type: Progressing, status: "True"}]}`, wait.Pending, "updated"},
		"KubeVirt edited":         {kubeVirt + `, status: {observedGeneration: 1, phase: Deployed, conditions: [` + available + `]}`, wait.Pending, "generation"},
		"KubeVirt failing":        {kubeVirt + `, status: {phase: Deploying, conditions: [{type: Synchronized, status: "False", message: denied}]}`, wait.Stuck, "denied"},
		"CDI deployed":            {`apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, status: {phase: Deployed, conditions: [` + available + `]}`, wait.Done, ""},
		"CDI failing":             {`apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, status: {phase: Error}`, wait.Stuck, "error"},
	})
}

func TestMachinesAsDeclared(t *testing.T) {
	check(t, Rule{AsDeclared: true}, map[string]judged{
		"halted and stopped":    {machine + `, spec: {runStrategy: Halted}, ` + stopped, wait.Done, "stopped"},
		"halted, still running": {machine + `, spec: {runStrategy: Halted}, ` + running, wait.Pending, ""},
		"manual and stopped":    {machine + `, spec: {runStrategy: Manual}, ` + stopped, wait.Done, "stopped"},
		"manual and running":    {machine + `, spec: {runStrategy: Manual}, ` + running, wait.Done, "ready"},
		"always, not yet up":    {machine + `, spec: {running: true}, ` + stopped, wait.Pending, ""},
	})
}

func TestACondition(t *testing.T) {
	check(t, Rule{Condition: &wait.Condition{Type: "Available", Status: "True"}}, map[string]judged{
		"holds":                  {custom + `, status: {conditions: [` + available + `]}`, wait.Done, ""},
		"absent":                 {custom, wait.Pending, "no conditions"},
		"from an older spec":     {deployment + `, status: {observedGeneration: 1, conditions: [` + available + `]}`, wait.Pending, "generation"},
		"a machine's generation": {machine + `, status: {observedGeneration: 1, conditions: [` + available + `]}`, wait.Done, ""},
		"kept away by a fault":   {pod + `, ` + badImage, wait.Stuck, "no such image"},
	})
}

func TestOnlyTheNewestUnreadyMemberCounts(t *testing.T) {
	t.Parallel()
	member := func(name, status string) object.Object {
		return objecttest.Parse(t, `{`+pod+`, metadata: {name: `+name+`, creationTimestamp: `+name+`}, `+status+`}`)
	}
	pending := wait.Verdictf(wait.Pending, "0/1")

	verdict, _ := withMembers(pending, []object.Object{member("a", badImage), member("b", `status: {phase: Pending}`)})
	assert.Equal(t, wait.Pending, verdict.State)
	verdict, laggard := withMembers(pending, []object.Object{member("a", `status: {phase: Pending}`), member("b", badImage)})
	assert.Equal(t, wait.Stuck, verdict.State)
	assert.Equal(t, "b", laggard.Name())
}

func TestANewObjectIsGivenTimeForItsFirstStatus(t *testing.T) {
	t.Parallel()
	widget := objecttest.Parse(t, `{apiVersion: example.org/v1, kind: Widget, metadata: {creationTimestamp: "2030-01-01T00:00:00Z"}}`)
	created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for age, want := range map[time.Duration]wait.State{
		time.Second: wait.Pending, -time.Second: wait.Pending, firstStatusWithin: wait.Done, -time.Hour: wait.Done,
	} {
		rule := Rule{tooNew: func(o object.Object) bool { return createdWithin(o, firstStatusWithin, created.Add(age)) }}
		assert.Equal(t, want, rule.Judge(widget).State, age)
	}
}
