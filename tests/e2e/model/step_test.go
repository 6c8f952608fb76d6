package model

import (
	"encoding/json"
	"fmt"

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
	action action
	module string
	args   args
	// killAfter counts the task's writes. 0 lets it run.
	killAfter int

	// vm is the VM that the step is about.
	vm string
	// takes names the volumes that may go, or get other data.
	takes []string
	// moves is a volume, and restores a snapshot.
	moves, restores string
	// copies is set if the VM is snapshotted or cloned.
	copies bool
	// attaches is a disk that other VMs may have too.
	attaches string
	// deletes is a disk or snapshot that the task itself names.
	deletes string
}

func (s *step) String() string {
	text, _ := json.Marshal(s.args)
	return fmt.Sprintf("%s: %s", s.module, text)
}

// fresh returns a name that no earlier step has given.
func (s *sequence) fresh(prefix string) string { return fmt.Sprintf("%s%02d", prefix, len(s.events)+1) }

func (s *sequence) someClass() string { return pick(s, promptClass, lateClass) }

// sharedAccess lets a guest with several disks migrate, which a live move needs.
var sharedAccess = []string{"ReadWriteMany"}
