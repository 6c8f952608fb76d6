package ownership

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt"
)

// thing is an object whose UID is <kind>/<name>, and whose owners are given by such UIDs.
func thing(kind, name, rest string, owners ...string) string {
	references := make([]string, len(owners))
	for i, uid := range owners {
		kind, name, _ := strings.Cut(uid, "/")
		references[i] = fmt.Sprintf("{kind: %s, name: %s, uid: %s}", kind, name, uid)
	}
	return fmt.Sprintf("{kind: %[1]s, metadata: {name: %[2]s, uid: %[1]s/%[2]s, ownerReferences: [%[3]s]}, %[4]s}", kind, name, strings.Join(references, ","), rest)
}

func dying(text string) string {
	return strings.Replace(text, "metadata: {", "metadata: {deletionTimestamp: now, ", 1)
}

func graph(t *testing.T, texts ...string) *Graph {
	objects := make([]object.Object, len(texts))
	for i, text := range texts {
		objects[i] = objecttest.Parse(t, text)
	}
	return Listed([]object.Resource{virt.VMs, virt.DataVolumes}, objects...)
}

const (
	vm, vmi, dataVolume, pvc = "VirtualMachine", "VirtualMachineInstance", "DataVolume", "PersistentVolumeClaim"

	mounts    = `spec: {volumes: [{persistentVolumeClaim: {claimName: disk}}]}`
	attaches  = `spec: {template: {spec: {volumes: [{name: data, dataVolume: {name: disk}}]}}}`
	templates = `spec: {dataVolumeTemplates: [{metadata: {name: disk}}], template: {spec: {volumes: [{dataVolume: {name: disk}}]}}}`
	moved     = `migratedVolumes: [{sourcePVCInfo: {claimName: disk}, destinationPVCInfo: {claimName: new}}]`
)

func TestUses(t *testing.T) {
	t.Parallel()
	idle := thing(vm, "a", "")
	afterMove := func(condition string) string {
		return thing(vm, "a", `status: {conditions: [{type: `+condition+`, status: "True"}], volumeUpdateState: {volumeMigrationState: {`+moved+`}}}`)
	}
	clone := func(phase string) string {
		return thing("VirtualMachineClone", "c", "spec: {source: {kind: VirtualMachine, name: a}}, status: {phase: "+phase+"}")
	}
	const restores = "restores: [{persistentVolumeClaim: disk}]"
	for name, test := range map[string]struct {
		objects []string
		want    string
	}{
		"an owner that has let go": {[]string{idle, thing(dataVolume, "disk", "", vm+"/a")}, "none"},
		"a template":               {[]string{thing(vm, "a", templates)}, "VirtualMachine a owns it"},
		"a VM and its VMI":         {[]string{thing(vm, "a", attaches), thing(vmi, "a", mounts, vm+"/a")}, "VirtualMachine a uses it"},
		"only the VMI":             {[]string{idle, thing(vmi, "a", mounts, vm+"/a")}, "VirtualMachine a uses it"},
		"a VM that is going":       {[]string{dying(thing(vm, "a", attaches)), thing(vmi, "a", mounts, vm+"/a")}, "none"},
		"a bare VMI":               {[]string{thing(vmi, "job", mounts)}, "VirtualMachineInstance job uses it"},
		"a finished VMI":           {[]string{thing(vmi, "job", mounts+", status: {phase: Failed}")}, "none"},
		"a backing PVC":            {[]string{thing(vmi, "job", `spec: {volumes: [{ephemeral: {persistentVolumeClaim: {claimName: disk}}}]}`)}, "VirtualMachineInstance job uses it"},
		"a pod":                    {[]string{thing("Pod", "p", mounts)}, "Pod p uses it"},
		"a finished pod":           {[]string{thing("Pod", "p", mounts+", status: {phase: Succeeded}")}, "none"},
		"KubeVirt's and CDI's pods": {[]string{
			thing("Pod", "virt-launcher-a", mounts, vmi+"/a"), thing("Pod", "hp", mounts, "Pod/virt-launcher-a"), thing("Pod", "importer", mounts, pvc+"/disk"),
		}, "none"},
		"a storage migration":    {[]string{idle, thing(vmi, "a", "status: {"+moved+"}", vm+"/a")}, "VirtualMachine a " + string(Migrating)},
		"one that was cut off":   {[]string{afterMove("ManualRecoveryRequired")}, "VirtualMachine a " + string(Migrating)},
		"one that has succeeded": {[]string{afterMove("Ready")}, "none"},
		"a copy":                 {[]string{thing(dataVolume, "copy", "spec: {source: {pvc: {name: disk}}}")}, "DataVolume copy is cloning it"},
		"a finished copy":        {[]string{thing(dataVolume, "copy", "spec: {source: {pvc: {name: disk}}}, status: {phase: Succeeded}")}, "none"},
		"a copy from elsewhere":  {[]string{thing(dataVolume, "copy", "spec: {source: {pvc: {name: disk, namespace: images}}}")}, "none"},
		"a restore":              {[]string{thing("VirtualMachineRestore", "r", "status: {"+restores+"}")}, "VirtualMachineRestore r is restoring it"},
		"a finished restore":     {[]string{thing("VirtualMachineRestore", "r", "status: {complete: true, "+restores+"}")}, "none"},
		"a clone":                {[]string{thing(vm, "a", attaches), clone("SnapshotInProgress")}, "VirtualMachine a uses it, VirtualMachineClone c is cloning it"},
		"a clone's later steps":  {[]string{thing(vm, "a", attaches), clone("RestoreInProgress")}, "VirtualMachine a uses it"},
	} {
		assert.Equal(t, test.want, graph(t, test.objects...).Uses("disk").String(), name)
	}
}

func TestTheSourcePodOfACloneUsesTheDiskUntilTheCopyIsWhole(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		target, phase string
		listed, uses  bool
	}{
		"copying":                 {target: "prod/copy", phase: "Running", listed: true, uses: true},
		"copied":                  {target: "prod/copy", phase: "Succeeded"},
		"its PVC is gone":         {target: "prod/tmp-pvc", listed: true},
		"PVCs may not be listed":  {target: "prod/tmp-pvc", uses: true},
		"into another namespace":  {target: "test/copy", phase: "Succeeded", listed: true, uses: true},
		"a pod that is not CDI's": {listed: true, uses: true},
	} {
		var complete []object.Resource
		if test.listed {
			complete = append(complete, object.PVCs)
		}
		g := Listed(complete,
			objecttest.Parse(t, fmt.Sprintf("{kind: Pod, metadata: {name: p, namespace: prod, annotations: {%s: %q}}, %s}", virt.CloneTarget, test.target, mounts)),
			objecttest.Parse(t, fmt.Sprintf("{kind: %s, metadata: {name: copy, annotations: {%s: %q}}}", pvc, virt.PodPhase, test.phase)))
		assert.Equal(t, test.uses, len(g.Uses("disk")) > 0, name)
	}
}

func TestDeletion(t *testing.T) {
	t.Parallel()
	owned, filled, b := thing(dataVolume, "disk", "", vm+"/a"), thing(pvc, "disk", "", dataVolume+"/disk"), thing(vm, "b", attaches)
	for name, test := range map[string]struct {
		objects                  []string
		leaving, deleted, shared string
	}{
		"a template without a disk":      {},
		"a DataVolume and its PVC":       {objects: []string{owned, filled}, deleted: "disk"},
		"a PVC that the spec lacks":      {objects: []string{thing(pvc, "state", "", vm+"/a")}, deleted: "state"},
		"an independent disk":            {objects: []string{thing(dataVolume, "disk", ""), filled}},
		"a former VM of the same name":   {objects: []string{strings.Replace(owned, "uid: VirtualMachine/a", "uid: former", 1)}},
		"a PVC that is not its":          {objects: []string{owned, thing(pvc, "disk", "")}},
		"a second owner":                 {objects: []string{thing(pvc, "disk", "", vm+"/a", "ConfigMap/keep")}},
		"a second owner that is gone":    {objects: []string{thing(pvc, "disk", "", vm+"/a", vm+"/gone")}, deleted: "disk"},
		"a second owner that leaves":     {objects: []string{b, thing(pvc, "disk", "", vm+"/a", vm+"/b")}, leaving: "b", deleted: "disk"},
		"an anchor":                      {objects: []string{thing(pvc, "disk", "", vm+"/a", pvc+"/disk")}, shared: "disk"},
		"another VM uses it":             {objects: []string{owned, filled, b}, shared: "disk"},
		"that VM leaves too":             {objects: []string{owned, filled, b}, leaving: "b", deleted: "disk"},
		"a user that the VM owns":        {objects: []string{owned, thing("Pod", "p", mounts, vm+"/a")}, deleted: "disk"},
		"a disk that is already going":   {objects: []string{dying(owned), b}},
		"anchored by an interrupted run": {objects: []string{thing(pvc, "disk", "", vm+"/a", pvc+"/disk"), b}, shared: "disk"},
	} {
		g := graph(t, append(test.objects, thing(vm, "a", templates))...)
		a := g.Get(virt.VMs, "a")
		deletion := g.Deletion(a, g.Dependents(a), func(o object.Object) bool { return o.Name() == test.leaving })
		var shared []string
		for _, disk := range deletion.Shared {
			shared = append(shared, disk.Object.Name())
		}
		assert.Equal(t, [2]string{test.deleted, test.shared}, [2]string{strings.Join(deletion.Deleted, " "), strings.Join(shared, " ")}, name)
	}
}

func TestDoomed(t *testing.T) {
	t.Parallel()
	a, owned := thing(vm, "a", ""), thing(dataVolume, "disk", "", vm+"/a")
	for name, test := range map[string]struct {
		objects []string
		want    bool
	}{
		"its VM stays":             {[]string{a, owned}, false},
		"its VM is going":          {[]string{dying(a), owned}, true},
		"its VM is gone":           {[]string{owned}, true},
		"its DataVolume is going":  {[]string{a, dying(owned)}, true},
		"its DataVolume is gone":   {nil, true},
		"anchored":                 {[]string{thing(dataVolume, "disk", "", vm+"/a", dataVolume+"/disk")}, false},
		"an owner of another kind": {[]string{thing(dataVolume, "disk", "", "ConfigMap/keep")}, false},
	} {
		g := graph(t, append(test.objects, thing(pvc, "disk", "", dataVolume+"/disk"))...)
		assert.Equal(t, test.want, g.Doomed(g.Get(object.PVCs, "disk")), name)
	}
	disk := objecttest.Parse(t, owned)
	assert.False(t, New(disk).Doomed(disk), "VMs that may not be listed are not gone")
}

func TestAVMUsesThePVCOfItsState(t *testing.T) {
	t.Parallel()
	state := objecttest.Parse(t, "metadata: {name: state, labels: {persistent-state-for: a}}")
	assert.Equal(t, "VirtualMachine a "+string(Storing), graph(t, thing(vm, "a", "")).UsesOf(state).String())
	assert.Empty(t, graph(t, dying(thing(vm, "a", "")), thing(vm, "b", "")).UsesOf(state))
}

func TestAdoption(t *testing.T) {
	t.Parallel()
	wanted, independent := thing(vm, "new", templates), thing(dataVolume, "disk", "")
	warning := func(objects ...string) string {
		return graph(t, append(objects, wanted)...).Adoption(objecttest.Parse(t, wanted), "disk")
	}
	assert.Empty(t, warning())
	assert.Empty(t, warning(dying(independent)))
	assert.Empty(t, warning(thing(dataVolume, "disk", "", vm+"/new")))
	assert.Regexp(t, "takes over the DataVolume disk.* independent$", warning(independent))
	assert.Contains(t, warning(independent, thing(vm, "b", attaches)), "(VirtualMachine b uses it too)")
}

func TestReleaseUndoesTheAnchorAndKeepsOtherOwners(t *testing.T) {
	t.Parallel()
	a := objecttest.Parse(t, thing(vm, "a", ""))
	for _, others := range [][]string{nil, {"ConfigMap/keep"}} {
		disk := objecttest.Parse(t, thing(pvc, "disk", "", slices.Concat(others, []string{vm + "/a"})...))
		Anchor(disk)
		Anchor(disk)
		assert.Len(t, references(disk), len(others)+2)
		Release(disk, a)
		assert.Equal(t, references(objecttest.Parse(t, thing(pvc, "disk", "", others...))), references(disk))
	}
}

func TestCollision(t *testing.T) {
	t.Parallel()
	wanted, other := thing(vm, "new", templates), thing(vm, "old", templates)
	for name, test := range map[string]struct {
		objects      []string
		before, want string
	}{
		"alone":                   {objects: []string{wanted}},
		"another's template":      {objects: []string{wanted, other}, want: "VirtualMachine old declares it"},
		"another's detached disk": {objects: []string{thing(vm, "old", ""), thing(dataVolume, "disk", "", vm+"/old")}, want: "VirtualMachine old owns it"},
		"its own detached disk":   {objects: []string{thing(vm, "new", ""), thing(dataVolume, "disk", "", vm+"/new")}},
		"a VM that is going":      {objects: []string{dying(other), thing(dataVolume, "disk", "", vm+"/old")}},
		"shared already":          {objects: []string{other}, before: wanted},
	} {
		err := graph(t, test.objects...).Collision(objecttest.Parse(t, test.before), objecttest.Parse(t, wanted))
		if test.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, test.want, name)
		}
	}
}

func TestSuperseded(t *testing.T) {
	t.Parallel()
	const prefix = "restore-0e1a4e5c-7d0f-4c55-9c1e-3b0f6f1d2a77-"
	restored := func(name, restore, day string) string {
		return fmt.Sprintf(`{kind: %s, metadata: {name: %s, creationTimestamp: "2026-01-%s", annotations: {%s: %s}}, spec: {dataSource: {name: snap}}}`,
			pvc, name, day, virt.RestoreName, restore)
	}
	content := thing("VirtualMachineSnapshotContent", "c", "spec: {volumeBackups: [{volumeSnapshotName: snap, persistentVolumeClaim: {metadata: {name: disk}}}]}")
	before := objecttest.Parse(t, `{kind: VirtualMachine, metadata: {name: a, annotations: {`+virt.LastRestore+`: undo-uid}}}`)
	after := object.Merge(before, objecttest.Parse(t, attaches))
	assert.Empty(t, Reattached(after, after))
	for name, test := range map[string]struct {
		objects []string
		want    bool
	}{
		"by the volume's name":   {[]string{restored(prefix+"data", "undo", "03")}, true},
		"by the snapshot":        {[]string{restored("other", "undo", "03"), content}, true},
		"another volume's":       {[]string{restored(prefix+"logs", "undo", "03")}, false},
		"another VM's":           {[]string{restored(prefix+"data", "elsewhere", "03")}, false},
		"older than this disk":   {[]string{restored(prefix+"data", "undo", "01")}, false},
		"attached to another VM": {[]string{restored("other", "undo", "03"), content, thing(vm, "b", strings.Replace(attaches, "disk", "other", 1))}, false},
	} {
		g := graph(t, append(test.objects, `{kind: `+pvc+`, metadata: {name: disk, creationTimestamp: "2026-01-02"}}`)...)
		assert.Equal(t, test.want, g.Superseded(after, Reattached(before, after)[0]) != "", name)
	}
}
