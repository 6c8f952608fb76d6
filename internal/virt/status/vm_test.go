package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
)

const (
	isReady  = `{type: Ready, status: "True"}`
	noVMI    = `{type: Ready, status: "False", reason: VMINotExists}`
	isPaused = `{type: Paused, status: "True", reason: PausedByUser}`
	noNode   = `{type: PodScheduled, status: "False", reason: Unschedulable, message: no node fits}`
	noImage  = `{type: Synchronized, status: "False", reason: ErrImagePull, message: not found}`
)

type cases map[string]struct {
	object  string
	state   verdict.State
	summary string
}

func (all cases) check(t *testing.T, judge func(object.Object) verdict.Verdict) {
	t.Helper()
	for name, c := range all {
		t.Run(name, func(t *testing.T) {
			verdict := judge(objecttest.Parse(t, c.object))
			assert.Equal(t, c.state, verdict.State)
			assert.Contains(t, verdict.Summary, c.summary)
		})
	}
}

func TestVMI(t *testing.T) {
	cases{
		"missing":       {``, verdict.Pending, "no VMI"},
		"brand new":     {`{}`, verdict.Pending, "is Pending"},
		"ready":         {`status: {phase: Running, nodeName: n1, conditions: [` + isReady + `]}`, verdict.Done, "ready on node n1"},
		"not ready yet": {`status: {phase: Running, conditions: [{type: Ready, status: "False", reason: GuestNotRunning}]}`, verdict.Pending, "GuestNotRunning"},
		"shutting down": {`{metadata: {deletionTimestamp: now}, status: {phase: Running, conditions: [` + isReady + `]}}`, verdict.Pending, "shutting down"},
		"just paused":   {`status: {phase: Running, conditions: [` + isReady + `, ` + isPaused + `]}`, verdict.Pending, "paused (PausedByUser)"},
		"powered off":   {`status: {phase: Succeeded, conditions: [` + isReady + `]}`, verdict.Stuck, "powered off"},
		"crashed":       {`status: {phase: Failed, reason: NodeUnresponsive}`, verdict.Stuck, "failed (NodeUnresponsive)"},
		"bad image":     {`status: {phase: Scheduling, conditions: [` + noImage + `]}`, verdict.Stuck, "ErrImagePull: not found"},
		"no capacity":   {`status: {phase: Scheduling, conditions: [` + noNode + `]}`, verdict.Pending, "no node fits"},
		"missing PVC":   {`status: {conditions: [` + noNode + `, {type: Synchronized, status: "False", reason: FailedPvcNotFound}]}`, verdict.Stuck, "FailedPvcNotFound"},
		"quota":         {`status: {conditions: [{type: Synchronized, status: "False", message: "forbidden: exceeded quota: q"}]}`, verdict.Pending, "exceeded quota"},
		"slow probe":    {`{spec: {readinessProbe: {initialDelaySeconds: 120}}, status: {phase: Running}}`, verdict.Pending, "initial delay 120 s"},
	}.check(t, VMIReady)
}

func TestTargets(t *testing.T) {
	running := func(interfaces, conditions string) string {
		return `status: {phase: Running, interfaces: [` + interfaces + `], conditions: [` + isReady + `, ` + conditions + `]}`
	}
	judge := func(target Target) func(object.Object) verdict.Verdict {
		return func(vmi object.Object) verdict.Verdict { return target.Judge(vmi, vmi) }
	}
	paused := &verdict.Condition{Type: "Paused", Status: "True"}

	cases{
		"an address":      {running(`{ipAddress: 10.0.0.2}`, ""), verdict.Done, "10.0.0.2"},
		"none yet":        {running(`{name: default}`, ""), verdict.Pending, "reports no address"},
		"only link-local": {running(`{ipAddress: "fe80::1", ipAddresses: [169.254.0.9]}`, ""), verdict.Pending, "only link-local"},
		"probe not passed": {
			`{spec: {readinessProbe: {}}, status: {phase: Running, interfaces: [{ipAddress: 10.0.0.2}]}}`, verdict.Done, "10.0.0.2",
		},
		"left from a dead guest": {`status: {phase: Failed, interfaces: [{ipAddress: 10.0.0.2}]}`, verdict.Stuck, "failed"},
	}.check(t, judge(Target{WaitFor: IP}))
	cases{
		"an agent": {running("", `{type: AgentConnected, status: "True"}`), verdict.Done, "connected"},
		"no agent": {running("", ""), verdict.Pending, "qemu-guest-agent"},
	}.check(t, judge(Target{WaitFor: Agent}))
	cases{
		"a condition needs no readiness": {running("", isPaused), verdict.Done, "Paused is True"},
		"readiness is not enough":        {running("", ""), verdict.Pending, "no Paused condition"},
		"a fault is still named":         {`status: {conditions: [` + noImage + `]}`, verdict.Stuck, "ErrImagePull"},
	}.check(t, judge(Target{WaitCondition: paused}))
	cases{"both must hold": {running("", isPaused), verdict.Pending, "paused"}}.check(t, judge(Target{WaitFor: Ready, WaitCondition: paused}))
}

func TestAddresses(t *testing.T) {
	vmi := objecttest.Parse(t, `
status:
  interfaces:
  - {interfaceName: docker0, ipAddress: 172.17.0.1}
  - {name: default, ipAddress: "fe80::1", ipAddresses: ["fe80::1", 10.0.0.2/24, "fd10::2", "fd10::3%$(x)"]}
  - {name: second, ipAddress: 192.0.2.7, ipAddresses: [192.0.2.7, 127.0.0.1, 0.0.0.0, -oProxyCommand=x]}`)
	assert.Equal(t, []string{"10.0.0.2", "fd10::2", "192.0.2.7"}, Addresses(vmi))
	assert.Equal(t, []string{}, Addresses(nil))
}

func vmWith(strategy, status, conditions string) string {
	return `{spec: {runStrategy: ` + strategy + `}, status: {` + status + `, conditions: [` + conditions + `]}}`
}

func TestVMReady(t *testing.T) {
	cases{
		"ready":            {vmWith("Always", "printableStatus: Running", isReady), verdict.Done, "ready"},
		"running: true":    {`{spec: {running: true}, status: {printableStatus: Migrating, conditions: [` + isReady + `]}}`, verdict.Done, "ready"},
		"just created":     {`spec: {running: true}`, verdict.Pending, "not yet seen"},
		"stopping, ready":  {vmWith("Manual", "printableStatus: Stopping", isReady), verdict.Pending, "Stopping"},
		"just halted":      {vmWith("Halted", "printableStatus: Running", isReady), verdict.Pending, "about to stop"},
		"restart queued":   {vmWith("Always", "printableStatus: Running, stateChangeRequests: [{action: Stop}, {action: Start}]", isReady), verdict.Pending, "about to stop"},
		"no instancetype":  {vmWith("Always", "printableStatus: Stopped", `{type: Failure, status: "True", reason: FailedFindInstancetype}`), verdict.Stuck, "FailedFindInstancetype"},
		"bad image":        {vmWith("Always", "printableStatus: ErrImagePull, created: true", noImage), verdict.Stuck, "ErrImagePull"},
		"stale conditions": {vmWith("Halted", "printableStatus: Stopped", noImage), verdict.Pending, "Stopped, with run strategy Halted"},
		"crash loop":       {vmWith("Always", "printableStatus: CrashLoopBackOff, startFailure: {consecutiveFailCount: 2}", ""), verdict.Stuck, "in a row: 2"},
		"failing import":   {vmWith("Always", "printableStatus: DataVolumeError", ""), verdict.Stuck, "DataVolumeError"},
	}.check(t, VMReady)
}

func TestVMStopped(t *testing.T) {
	const terminating = `{type: Ready, status: "False", reason: PodTerminating}`
	cases{
		"stopped":              {vmWith("Halted", "printableStatus: Stopped", noVMI), verdict.Done, "stopped"},
		"halted, provisioning": {vmWith("Halted", "printableStatus: Provisioning", noVMI), verdict.Done, "stopped"},
		"VMI still there":      {vmWith("Halted", "printableStatus: Stopped, created: true", terminating), verdict.Pending, "Stopped"},
		"finished for good":    {vmWith("Once", "printableStatus: Stopped, created: true", terminating), verdict.Done, "stopped"},
		"about to start":       {vmWith("Always", "printableStatus: Stopped", noVMI), verdict.Pending, "going to start"},
		"mid-restart":          {vmWith("Manual", "printableStatus: Stopped, stateChangeRequests: [{action: Start}]", noVMI), verdict.Pending, "queued"},
		"before its first run": {vmWith("RerunOnFailure", "printableStatus: Stopped", noVMI), verdict.Pending, "going to start"},
		"after a clean end":    {vmWith("RerunOnFailure", "printableStatus: Stopped, runStrategy: RerunOnFailure", noVMI), verdict.Done, "stopped"},
	}.check(t, VMStopped)
}
