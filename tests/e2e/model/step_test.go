package model

import (
	"encoding/json"
	"fmt"
	"slices"

	"virtgo.kubevirt/tests/harness"
)

const (
	vmModule       = "kubevirt_vm"
	fleetModule    = "kubevirt_fleet"
	resourceModule = "kubevirt_resource"
	pvcModule      = "kubevirt_pvc"
	diskModule     = "kubevirt_vm_disk"
	snapshotModule = "kubevirt_vm_snapshot"
	cloneModule    = "kubevirt_vm_clone"
)

// Both have snapshots. The second binds on first use, so a restored disk needs its snapshot until its VM starts.
const (
	promptClass = "standard"
	lateClass   = "late-populator"
)

type args = harness.Args

// step is a task, and what its author means by it.
type step struct {
	action string
	module string
	args   args
	// killAfter counts the task's writes. 0 lets it run.
	killAfter int

	// vm is the VM that takes, moves and restores refer to.
	vm string
	// takes names the volumes that may go, or get other data.
	takes []string
	// moves is a volume, restores a snapshot, and copies the VM that is snapshotted or cloned.
	moves, restores, copies string
	// attaches is a disk that other VMs may have too.
	attaches string
	// deletes is a disk or snapshot that the task itself names.
	deletes string
}

func (s *step) String() string {
	text, _ := json.Marshal(s.args)
	return fmt.Sprintf("%s: %s", s.module, text)
}

// action is a kind of step. Its plan returns nil if the cluster has nothing to do it to.
type action struct {
	name   string
	weight int
	// writes is the last of its task's writes after which a kill leaves work undone.
	writes int
	plan   func(*sequence) *step
}

var actions = []action{
	{"create VM", 3, 0, (*sequence).createVM},
	{"apply again", 3, 0, (*sequence).applyAgain},
	{"power", 2, 0, (*sequence).power},
	{"delete VM", 4, 2, (*sequence).deleteVM},
	{"create disk", 2, 1, (*sequence).createDisk},
	{"attach", 7, 0, (*sequence).attach},
	{"detach", 2, 1, (*sequence).detach},
	{"move", 4, 3, (*sequence).move},
	{"delete data", 1, 2, (*sequence).deleteData},
	{"delete disk", 2, 1, (*sequence).deleteDisk},
	{"snapshot", 3, 1, (*sequence).snapshot},
	{"prune", 3, 1, (*sequence).prune},
	{"delete snapshot", 2, 0, (*sequence).deleteSnapshot},
	{"restore", 7, 3, (*sequence).restore},
	{"clone", 2, 1, (*sequence).clone},
}

// choose kills some tasks, and runs a third of those again at once, as their user would.
func (s *sequence) choose() *step {
	if count := len(s.events); count > 0 && s.events[count-1].ending() == killed && s.oneIn(3) {
		again := *s.events[count-1].step
		again.killAfter = 0
		return &again
	}
	var weighted []action
	for _, a := range actions {
		weighted = append(weighted, slices.Repeat([]action{a}, a.weight)...)
	}
	for {
		a := pick(s, weighted...)
		next := a.plan(s)
		if next == nil {
			continue
		}
		next.action, next.args["wait"], next.args["wait_timeout"] = a.name, true, 60
		if s.random.IntN(6) < a.writes {
			next.killAfter = 1 + s.random.IntN(a.writes)
		}
		return next
	}
}

func (s *sequence) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// pick returns the zero value if there is no choice.
func pick[T any](s *sequence, choices ...T) (chosen T) {
	if len(choices) > 0 {
		chosen = choices[s.random.IntN(len(choices))]
	}
	return chosen
}

// fresh returns a name that no earlier step has given.
func (s *sequence) fresh(prefix string) string { return fmt.Sprintf("%s%02d", prefix, len(s.events)+1) }

func (s *sequence) someClass() string { return pick(s, promptClass, promptClass, lateClass) }

// sharedAccess lets a guest with several disks migrate, which a live move needs.
var sharedAccess = []string{"ReadWriteMany"}
