package power

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/status"
)

// pairOf reads "strategy VMI request...". The VMI has the UID "old"; "new" is for a VM without a status.
func pairOf(t *testing.T, text string) Pair {
	t.Helper()
	words := strings.Fields(text)
	vm := object.Object{}
	vm.Set(words[0], "spec", "runStrategy")
	if words[1] != "new" {
		vm.Set(words[0], "status", "runStrategy")
	}
	var queue []object.Object
	for _, action := range words[2:] {
		queue = append(queue, object.Object{"action": action, "uid": "old"})
	}
	vm.Set(queue, "status", "stateChangeRequests")

	vmi := objecttest.Parse(t, map[string]string{
		"starting":  "status: {phase: Scheduling}",
		"running":   `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`,
		"paused":    `status: {phase: Running, conditions: [{type: Paused, status: "True"}]}`,
		"stopping":  `{metadata: {deletionTimestamp: now}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`,
		"succeeded": "status: {phase: Succeeded}",
		"failed":    "status: {phase: Failed}",
	}[words[1]])
	if vmi != nil {
		vmi.Set("old", "metadata", "uid")
	}
	return Pair{VM: vm, VMI: vmi}
}

// describe gives "-" for nothing to do, "!" for a refusal, and a leading "..." for what has to wait.
func describe(step Step, err error) string {
	action := strings.ReplaceAll(string(step.Action), string(StartPaused), "start(paused)")
	switch {
	case err != nil:
		return "!"
	case step.Obstacle != "":
		return "..." + action
	default:
		return cmp.Or(action, "-")
	}
}

func TestNext(t *testing.T) {
	goals := []Goal{
		{State: Started}, {State: Stopped}, {State: Stopped, Halt: object.Object{}}, {State: Paused},
		{State: Started, Outgoing: "old"}, {State: Started, Rebooting: "old"},
	}
	const table = `
		machine                       | started  stopped halted  paused           restarted  rebooted
		Halted none                   | start    -       -       start(paused)    start      start
		Halted running                | ...start -       -       ...start(paused) ...start   ...start
		Halted stopping               | ...start -       -       ...start(paused) ...start   ...start
		Halted none Start             | -        ...stop ...halt ...pause         -          -
		Always new                    | -        stop    halt    ...pause         -          -
		Always starting               | -        stop    halt    ...pause         restart    ...reboot
		Always running                | -        stop    halt    pause            restart    reboot
		Always paused                 | unpause  stop    halt    -                restart    unpause
		Always stopping               | -        stop    halt    ...pause         -          -
		Always failed                 | -        stop    halt    ...pause         -          -
		Always running Stop Start     | -        ...stop ...halt ...pause         -          -
		Always starting Start         | -        ...stop ...halt ...pause         ...restart ...reboot
		Manual new                    | start    -       halt    start(paused)    start      start
		Manual running                | -        stop    halt    pause            restart    reboot
		Manual running Stop           | ...start -       halt    ...start(paused) ...start   ...start
		Manual running Stop Start     | -        stop    ...halt ...pause         -          -
		Manual none Start             | -        ...stop ...halt ...pause         -          -
		Manual succeeded              | start    -       halt    start(paused)    start      start
		Manual failed                 | start    -       halt    start(paused)    start      start
		RerunOnFailure new            | -        ...stop halt    ...pause         -          -
		RerunOnFailure none           | start    -       halt    start(paused)    start      start
		RerunOnFailure running        | -        stop    halt    pause            restart    reboot
		RerunOnFailure failed         | ...      ...stop halt    ...              ...        ...
		RerunOnFailure none Start     | -        ...stop ...halt ...pause         -          -
		Once new                      | -        stop    halt    ...pause         -          -
		Once running                  | -        stop    halt    pause            !          reboot
		Once succeeded                | !        -       halt    !                !          !
		WaitAsReceiver new            | -        stop    halt    ...pause         -          -`
	for _, row := range strings.Split(table, "\n")[2:] {
		state, want, _ := strings.Cut(row, "|")
		var got []string
		for _, goal := range goals {
			got = append(got, describe(goal.Next(pairOf(t, state))))
		}
		assert.Equal(t, strings.Fields(want), got, strings.TrimSpace(state))
	}
}

func TestOnlyAShorterGracePeriodHastensAStop(t *testing.T) {
	stopping := pairOf(t, "Halted stopping")
	for seconds, want := range map[int64]string{0: "stop", 29: "stop", 30: "-", 60: "-"} {
		assert.Equal(t, want, describe(Goal{State: Stopped, GracePeriod: &seconds}.Next(stopping)), seconds)
	}
}

func TestHeading(t *testing.T) {
	for state, want := range map[string]State{
		"Always new": Started, "Always failed": Started, "Manual none Start": Started, "RerunOnFailure new": Started, "Always paused": Paused,
		"Halted running": Stopped, "Manual new": Stopped, "Manual running Stop": Stopped, "RerunOnFailure none": Stopped, "Once failed": Stopped,
	} {
		assert.Equal(t, want, pairOf(t, state).Heading(), state)
	}
}

func TestJudgeNeverTakesTheOldVMIForTheNew(t *testing.T) {
	for _, c := range []struct {
		state, outgoing string
		want            verdict.State
	}{
		{"Always running", "", verdict.Done},
		{"Always running", "older", verdict.Done},
		{"Always running", "old", verdict.Pending},
		{"Always running Stop Start", "", verdict.Pending},
		{"Always stopping", "", verdict.Pending},
		{"Halted running", "", verdict.Pending},
	} {
		p := pairOf(t, c.state)
		p.VM.Set("Running", "status", "printableStatus")
		p.VM.Set(p.VMI.Get("status", "conditions"), "status", "conditions")
		assert.Equal(t, c.want, Goal{State: Started, Outgoing: c.outgoing}.Judge(p, status.Target{}).State, c)
	}
}

func TestAConditionOfAnOutgoingVMIDoesNotCount(t *testing.T) {
	target := status.Target{WaitCondition: &verdict.Condition{Type: "Ready", Status: "True"}}
	for text, want := range map[string]bool{"Always running": true, "Always running Stop Start": false, "Always stopping": false} {
		pair := pairOf(t, text)
		pair.VM.Set(pair.VMI.Get("status", "conditions"), "status", "conditions")
		assert.Equal(t, want, Goal{State: Started}.Judge(pair, target).State == verdict.Done, text)
	}
}
