package vmstate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/object/objecttest"
	"virtgo.kubevirt/internal/wait"
)

const (
	isReady    = `{type: Ready, status: "True"}`
	noInstance = `{type: Ready, status: "False", reason: VMINotExists}`
	isPaused   = `{type: Paused, status: "True", reason: PausedByUser}`
	noNode     = `{type: PodScheduled, status: "False", reason: Unschedulable, message: no node fits}`
	noImage    = `{type: Synchronized, status: "False", reason: ErrImagePull, message: not found}`
)

type cases map[string]struct {
	object  string
	state   wait.State
	summary string
}

func (all cases) check(t *testing.T, judge func(object.Object) wait.Verdict) {
	t.Helper()
	for name, c := range all {
		t.Run(name, func(t *testing.T) {
			verdict := judge(objecttest.Parse(t, c.object))
			assert.Equal(t, c.state, verdict.State)
			assert.Contains(t, verdict.Summary, c.summary)
		})
	}
}

func TestInstance(t *testing.T) {
	cases{
		"missing":       {``, wait.Pending, "no instance"},
		"brand new":     {`{}`, wait.Pending, "is Pending"},
		"ready":         {`status: {phase: Running, nodeName: n1, conditions: [` + isReady + `]}`, wait.Done, "ready on node n1"},
		"not ready yet": {`status: {phase: Running, conditions: [{type: Ready, status: "False", reason: GuestNotRunning}]}`, wait.Pending, "GuestNotRunning"},
		"shutting down": {`{metadata: {deletionTimestamp: now}, status: {phase: Running, conditions: [` + isReady + `]}}`, wait.Pending, "shutting down"},
		"just paused":   {`status: {phase: Running, conditions: [` + isReady + `, ` + isPaused + `]}`, wait.Pending, "paused (PausedByUser)"},
		"powered off":   {`status: {phase: Succeeded, conditions: [` + isReady + `]}`, wait.Stuck, "powered off"},
		"crashed":       {`status: {phase: Failed, reason: NodeUnresponsive}`, wait.Stuck, "failed (NodeUnresponsive)"},
		"bad image":     {`status: {phase: Scheduling, conditions: [` + noImage + `]}`, wait.Stuck, "ErrImagePull: not found"},
		"no capacity":   {`status: {phase: Scheduling, conditions: [` + noNode + `]}`, wait.Pending, "no node fits"},
		"missing claim": {`status: {conditions: [` + noNode + `, {type: Synchronized, status: "False", reason: FailedPvcNotFound}]}`, wait.Stuck, "FailedPvcNotFound"},
		"quota":         {`status: {conditions: [{type: Synchronized, status: "False", message: "forbidden: exceeded quota: q"}]}`, wait.Pending, "exceeded quota"},
		"slow probe":    {`{spec: {readinessProbe: {initialDelaySeconds: 120}}, status: {phase: Running}}`, wait.Pending, "initial delay 120 s"},
	}.check(t, Instance)
}

func TestTargets(t *testing.T) {
	running := func(interfaces, conditions string) string {
		return `status: {phase: Running, interfaces: [` + interfaces + `], conditions: [` + isReady + `, ` + conditions + `]}`
	}
	judge := func(target Target) func(object.Object) wait.Verdict {
		return func(vmi object.Object) wait.Verdict { return target.Judge(vmi, vmi) }
	}
	paused := &wait.Condition{Type: "Paused", Status: "True"}

	cases{
		"an address":      {running(`{ipAddress: 10.0.0.2}`, ""), wait.Done, "10.0.0.2"},
		"none yet":        {running(`{name: default}`, ""), wait.Pending, "reports no address"},
		"only link-local": {running(`{ipAddress: "fe80::1", ipAddresses: [169.254.0.9]}`, ""), wait.Pending, "only link-local"},
		"probe not passed": {
			`{spec: {readinessProbe: {}}, status: {phase: Running, interfaces: [{ipAddress: 10.0.0.2}]}}`, wait.Done, "10.0.0.2",
		},
		"left from a dead guest": {`status: {phase: Failed, interfaces: [{ipAddress: 10.0.0.2}]}`, wait.Stuck, "failed"},
	}.check(t, judge(Target{WaitFor: IP}))
	cases{
		"an agent": {running("", `{type: AgentConnected, status: "True"}`), wait.Done, "connected"},
		"no agent": {running("", ""), wait.Pending, "qemu-guest-agent"},
	}.check(t, judge(Target{WaitFor: Agent}))
	cases{
		"a condition needs no readiness": {running("", isPaused), wait.Done, "Paused is True"},
		"readiness is not enough":        {running("", ""), wait.Pending, "no Paused condition"},
		"a fault is still named":         {`status: {conditions: [` + noImage + `]}`, wait.Stuck, "ErrImagePull"},
	}.check(t, judge(Target{WaitCondition: paused}))
	cases{"both must hold": {running("", isPaused), wait.Pending, "paused"}}.check(t, judge(Target{WaitFor: Ready, WaitCondition: paused}))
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

func machine(strategy, status, conditions string) string {
	return `{spec: {runStrategy: ` + strategy + `}, status: {` + status + `, conditions: [` + conditions + `]}}`
}

func TestMachineReady(t *testing.T) {
	cases{
		"ready":            {machine("Always", "printableStatus: Running", isReady), wait.Done, "ready"},
		"running: true":    {`{spec: {running: true}, status: {printableStatus: Migrating, conditions: [` + isReady + `]}}`, wait.Done, "ready"},
		"just created":     {`spec: {running: true}`, wait.Pending, "not yet seen"},
		"stopping, ready":  {machine("Manual", "printableStatus: Stopping", isReady), wait.Pending, "Stopping"},
		"just halted":      {machine("Halted", "printableStatus: Running", isReady), wait.Pending, "about to stop"},
		"restart queued":   {machine("Always", "printableStatus: Running, stateChangeRequests: [{action: Stop}, {action: Start}]", isReady), wait.Pending, "about to stop"},
		"no instancetype":  {machine("Always", "printableStatus: Stopped", `{type: Failure, status: "True", reason: FailedFindInstancetype}`), wait.Stuck, "FailedFindInstancetype"},
		"bad image":        {machine("Always", "printableStatus: ErrImagePull, created: true", noImage), wait.Stuck, "ErrImagePull"},
		"stale conditions": {machine("Halted", "printableStatus: Stopped", noImage), wait.Pending, "Stopped, with run strategy Halted"},
		"crash loop":       {machine("Always", "printableStatus: CrashLoopBackOff, startFailure: {consecutiveFailCount: 2}", ""), wait.Stuck, "in a row: 2"},
		"failing import":   {machine("Always", "printableStatus: DataVolumeError", ""), wait.Stuck, "DataVolumeError"},
	}.check(t, MachineReady)
}

func TestMachineStopped(t *testing.T) {
	const terminating = `{type: Ready, status: "False", reason: PodTerminating}`
	cases{
		"stopped":              {machine("Halted", "printableStatus: Stopped", noInstance), wait.Done, "stopped"},
		"halted, provisioning": {machine("Halted", "printableStatus: Provisioning", noInstance), wait.Done, "stopped"},
		"instance still there": {machine("Halted", "printableStatus: Stopped, created: true", terminating), wait.Pending, "Stopped"},
		"finished for good":    {machine("Once", "printableStatus: Stopped, created: true", terminating), wait.Done, "stopped"},
		"about to start":       {machine("Always", "printableStatus: Stopped", noInstance), wait.Pending, "going to start"},
		"mid-restart":          {machine("Manual", "printableStatus: Stopped, stateChangeRequests: [{action: Start}]", noInstance), wait.Pending, "queued"},
		"before its first run": {machine("RerunOnFailure", "printableStatus: Stopped", noInstance), wait.Pending, "going to start"},
		"after a clean end":    {machine("RerunOnFailure", "printableStatus: Stopped, runStrategy: RerunOnFailure", noInstance), wait.Done, "stopped"},
	}.check(t, MachineStopped)
}
