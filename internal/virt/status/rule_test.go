package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/disks"
)

const (
	daemonSet  = `apiVersion: apps/v1, kind: DaemonSet, metadata: {generation: 2}`
	deployment = `apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}`
	pod        = `apiVersion: v1, kind: Pod`
	batchJob   = `apiVersion: batch/v1, kind: Job`
	vm         = `apiVersion: kubevirt.io/v1alpha3, kind: VirtualMachine, metadata: {generation: 3}`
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
	state   verdict.State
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
	check(t, Rule{Binding: func(string) disks.Binding { return disks.BindsLate }}, map[string]judged{
		"daemon set without a status":  {daemonSet, verdict.Pending, "observedGeneration"},
		"daemon set with none ready":   {daemonSet + `, status: {observedGeneration: 2, ` + scheduled + `}`, verdict.Pending, "0/2"},
		"daemon set of an older spec":  {daemonSet + `, status: {observedGeneration: 1, numberAvailable: 2, numberReady: 2, ` + scheduled + `}`, verdict.Pending, "generation 1"},
		"daemon set ready":             {daemonSet + `, status: {observedGeneration: 2, numberAvailable: 2, numberReady: 2, ` + scheduled + `}`, verdict.Done, ""},
		"deployment without a status":  {deployment, verdict.Pending, "0/1"},
		"deployment past its deadline": {deployment + `, status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`, verdict.Stuck, "deadline"},
		"deployment over quota":        {deployment + `, status: {conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}`, verdict.Pending, "quota"},
		"deployment refused":           {deployment + `, status: {conditions: [{type: ReplicaFailure, status: "True", message: no account}]}`, verdict.Stuck, "no account"},
		"stateful set updated by hand": {`apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 2, updateStrategy: {type: OnDelete}}`, verdict.Pending, "0/2"},
		"stateful set that shrinks":    {`apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 1, updateStrategy: {type: OnDelete}}, status: {replicas: 2, readyReplicas: 1}`, verdict.Pending, "2 exist"},
		"pod failed":                   {pod + `, status: {phase: Failed, reason: Evicted}`, verdict.Failed, "Evicted"},
		"pod completed":                {pod + `, status: {phase: Succeeded}`, verdict.Done, ""},
		"pod without room":             {pod + `, status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, verdict.Pending, "Unschedulable"},
		"pod with a bad image":         {pod + `, ` + badImage, verdict.Stuck, "no such image"},
		"job running":                  {batchJob + `, status: {startTime: now, active: 1}`, verdict.Pending, "active: 1"},
		"job complete":                 {batchJob + `, status: {conditions: [{type: Complete, status: "True"}]}`, verdict.Done, ""},
		"job failed":                   {batchJob + `, status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`, verdict.Failed, "Backoff"},
		"load balancer, no address":    {`apiVersion: v1, kind: Service, spec: {type: LoadBalancer, clusterIP: a}`, verdict.Pending, "address"},
		"PVC that binds late":          {`apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: late}, status: {phase: Pending}`, verdict.Done, "first"},
		"config map":                   {`apiVersion: v1, kind: ConfigMap`, verdict.Done, ""},
		"being deleted":                {`apiVersion: v1, kind: ConfigMap, metadata: {deletionTimestamp: now}`, verdict.Pending, "deleted"},
		"custom kind, not ready":       {custom + `, status: {conditions: [{type: Ready, status: "False", reason: Warming}]}`, verdict.Pending, "Warming"},
		"custom kind, old condition":   {custom + `, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`, verdict.Pending, "generation 1"},
		"custom kind, not available":   {custom + `, status: {conditions: [{type: Available, status: "False", reason: Warming}]}`, verdict.Pending, "Warming"},
		"custom kind, available":       {custom + `, status: {conditions: [` + available + `]}`, verdict.Done, ""},
		"custom kind, Ready decides":   {custom + `, status: {conditions: [{type: Ready, status: "True"}, {type: Available, status: "False"}]}`, verdict.Done, ""},
		"namesake in another group":    {`apiVersion: example.org/v1, kind: VirtualMachine`, verdict.Done, ""},
	})
}

func TestKubeVirtKinds(t *testing.T) {
	const starts = `virtualMachineTemplate: {spec: {runStrategy: Always}}`
	check(t, Rule{}, map[string]judged{
		"new VM":                  {vm + `, spec: {runStrategy: Always}`, verdict.Pending, "not yet seen"},
		"running VM":              {vm + `, spec: {runStrategy: Always}, ` + running, verdict.Done, ""},
		"halted VM":               {vm + `, spec: {runStrategy: Halted}, ` + stopped, verdict.Pending, "Stopped"},
		"new VMI":                 {`apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance`, verdict.Pending, ""},
		"new migration":           {`apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceMigration`, verdict.Pending, "migration"},
		"new snapshot":            {`apiVersion: snapshot.kubevirt.io/v1alpha1, kind: VirtualMachineSnapshot`, verdict.Pending, "snapshot"},
		"new restore":             {`apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore`, verdict.Pending, "restore"},
		"new clone":               {`apiVersion: clone.kubevirt.io/v1beta1, kind: VirtualMachineClone`, verdict.Pending, "clone"},
		"new data volume":         {`apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume`, verdict.Pending, ""},
		"new data source":         {`apiVersion: cdi.kubevirt.io/v1beta1, kind: DataSource`, verdict.Pending, "no conditions"},
		"new empty pool":          {pool + `, spec: {replicas: 0}`, verdict.Pending, "not yet seen"},
		"pool starting":           {pool + `, spec: {replicas: 2, ` + starts + `}, status: {replicas: 2}`, verdict.Pending, "0 of 2"},
		"pool scaling in":         {pool + `, spec: {replicas: 1, ` + starts + `}, status: {replicas: 2, readyReplicas: 1}`, verdict.Pending, "2 exist"},
		"pool of halted VMs":      {pool + `, spec: {replicas: 2, virtualMachineTemplate: {spec: {running: false}}}, status: {replicas: 2}`, verdict.Done, ""},
		"pool paused":             {pool + `, spec: {replicas: 2, paused: true, ` + starts + `}, status: {replicas: 1}`, verdict.Stuck, "paused"},
		"set of the default size": {replicaSet + `, status: {replicas: 1, readyReplicas: 1}`, verdict.Done, ""},
		"set scaled to nothing":   {replicaSet + `, spec: {replicas: 0}, status: {labelSelector: a=b}`, verdict.Done, ""},
		"set refused":             {replicaSet + `, status: {conditions: [{type: ReplicaFailure, status: "True", message: no memory}]}`, verdict.Stuck, "no memory"},
		"KubeVirt, no operator":   {kubeVirt, verdict.Pending, "operator"},
		"KubeVirt deploying":      {kubeVirt + `, status: {phase: Deploying}`, verdict.Pending, "Deploying"},
		"KubeVirt updating":       {kubeVirt + `, status: {phase: Deployed, conditions: [` + available + `, {type: Progressing, status: "True"}]}`, verdict.Pending, "updated"},
		"KubeVirt edited":         {kubeVirt + `, status: {observedGeneration: 1, phase: Deployed, conditions: [` + available + `]}`, verdict.Pending, "generation"},
		"KubeVirt failing":        {kubeVirt + `, status: {phase: Deploying, conditions: [{type: Synchronized, status: "False", message: denied}]}`, verdict.Stuck, "denied"},
		"CDI deployed":            {`apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, status: {phase: Deployed, conditions: [` + available + `]}`, verdict.Done, ""},
		"CDI failing":             {`apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, status: {phase: Error}`, verdict.Stuck, "error"},
	})
}

func TestVMsAsDeclared(t *testing.T) {
	check(t, Rule{AsDeclared: true}, map[string]judged{
		"halted and stopped":    {vm + `, spec: {runStrategy: Halted}, ` + stopped, verdict.Done, "stopped"},
		"halted, still running": {vm + `, spec: {runStrategy: Halted}, ` + running, verdict.Pending, ""},
		"manual and stopped":    {vm + `, spec: {runStrategy: Manual}, ` + stopped, verdict.Done, "stopped"},
		"manual and running":    {vm + `, spec: {runStrategy: Manual}, ` + running, verdict.Done, "ready"},
		"always, not yet up":    {vm + `, spec: {running: true}, ` + stopped, verdict.Pending, ""},
	})
}

func TestACondition(t *testing.T) {
	check(t, Rule{Condition: &verdict.Condition{Type: "Available", Status: "True"}}, map[string]judged{
		"holds":                {custom + `, status: {conditions: [` + available + `]}`, verdict.Done, ""},
		"absent":               {custom, verdict.Pending, "no conditions"},
		"from an older spec":   {deployment + `, status: {observedGeneration: 1, conditions: [` + available + `]}`, verdict.Pending, "generation"},
		"a VM's generation":    {vm + `, status: {observedGeneration: 1, conditions: [` + available + `]}`, verdict.Done, ""},
		"kept away by a fault": {pod + `, ` + badImage, verdict.Stuck, "no such image"},
	})
}

func TestOnlyTheNewestUnreadyMemberCounts(t *testing.T) {
	t.Parallel()
	member := func(name, status string) object.Object {
		return objecttest.Parse(t, `{`+pod+`, metadata: {name: `+name+`, creationTimestamp: `+name+`}, `+status+`}`)
	}
	pending := verdict.Pendingf("0/1")

	judged, _ := WithMembers(pending, []object.Object{member("a", badImage), member("b", `status: {phase: Pending}`)})
	assert.Equal(t, verdict.Pending, judged.State)
	judged, laggard := WithMembers(pending, []object.Object{member("a", `status: {phase: Pending}`), member("b", badImage)})
	assert.Equal(t, verdict.Stuck, judged.State)
	assert.Equal(t, "b", laggard.Name())
}
