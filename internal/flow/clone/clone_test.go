package clone

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/tests/tasktest"
)

const (
	source = `{kind: VirtualMachine, metadata: {name: web}}`
	made   = `{kind: VirtualMachine, metadata: {name: copy, annotations: {virtgo.kubevirt/cloned-from: VirtualMachine/web}}}`
	create = "POST virtualmachineclones"
	remove = "DELETE virtualmachineclones/clone-to-copy"
)

func order(from, status string) string {
	return fmt.Sprintf(`{kind: VirtualMachineClone, metadata: {name: clone-to-copy},
  spec: {source: {kind: VirtualMachine, name: %s}, target: {name: copy}}, status: {%s}}`, from, status)
}

func cloneWeb(t *testing.T, opened *task.Task) (object.Object, error) {
	return Ensure(t.Context(), opened, virt.VMs.Named("ns", "web"), virt.VMs.Named("ns", "copy"))
}

func TestCheckModePredictsWhatARealRunSends(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stored  []string
		changed bool
		writes  []string
	}{
		"new":                     {[]string{source}, true, []string{create, remove}},
		"after a failed attempt":  {[]string{source, order("web", "phase: Failed")}, true, []string{remove, create, remove}},
		"made before":             {[]string{made}, false, nil},
		"made, and not tidied up": {[]string{made, order("web", "phase: Succeeded")}, false, []string{remove}},
		"made, disks yet to fill": {[]string{made, order("web", "phase: Succeeded, restoreName: tmp")}, false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := tasktest.Serve(t, c.stored...)
			cluster.React = func(request string) {
				if request == create {
					cluster.Put(made)
					cluster.Put(order("web", "phase: Succeeded"))
				}
			}
			for _, checkMode := range []bool{true, false} {
				assert.Empty(t, cluster.Writes())
				opened := cluster.Open(checkMode, true)
				vm, err := cloneWeb(t, opened)
				require.NoError(t, err)
				assert.Equal(t, c.changed, opened.Changes.Changed())
				assert.Equal(t, checkMode && c.changed, vm == nil)
			}
			assert.Equal(t, c.writes, cluster.Writes())
		})
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	t.Parallel()
	const unsupported = `{kind: VirtualMachine, metadata: {name: web}, spec: {template: {spec: {volumes: [{name: root, dataVolume: {name: os}}]}}},
  status: {volumeSnapshotStatuses: [{name: root, reason: No VolumeSnapshotClass}]}}`
	for want, stored := range map[string][]string{
		"VirtualMachine ns/web not found":                 nil,
		"was not cloned by this module":                   {source, `{kind: VirtualMachine, metadata: {name: copy}}`},
		"is a clone of VirtualMachine/db":                 {source, strings.Replace(made, "/web", "/db", 1)},
		"is already being cloned from VirtualMachine/db":  {source, order("db", "phase: SnapshotInProgress")},
		"there is none of the disk os of the volume root": {unsupported},
	} {
		cluster := tasktest.Serve(t, stored...)
		_, err := cloneWeb(t, cluster.Open(false, true))
		assert.ErrorContains(t, err, want)
		assert.Empty(t, cluster.Writes())
	}
}

func TestAFailedCloneIsWithdrawnAndASlowOneIsNot(t *testing.T) {
	t.Parallel()
	for phase, c := range map[string]struct {
		says   string
		writes []string
	}{
		"Failed":             {"the clone failed", []string{create, remove}},
		"SnapshotInProgress": {"another run of the task rejoins it", []string{create}},
	} {
		cluster := tasktest.Serve(t, source)
		cluster.React = func(request string) {
			if request == create {
				cluster.Put(order("web", "phase: "+phase))
			}
		}
		_, err := cloneWeb(t, cluster.Open(false, true))
		assert.ErrorContains(t, err, c.says)
		assert.Equal(t, c.writes, cluster.Writes())
	}
}
