package e2e

import (
	"cmp"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// change is one task of a module that writes, and what it must leave in the cluster.
type change struct {
	module string
	// needs makes what the task works on.
	needs func(h *harness.Harness)
	args  func(h *harness.Harness) harness.Args
	// Once the task has run, the namespace holds count objects of the kind, each with want at the path.
	kind  harness.Kind
	count int
	path  string
	want  any
	// undo, if set, is the task that deletes them.
	undo string
}

func literally(args string) func(*harness.Harness) harness.Args {
	return func(h *harness.Harness) harness.Args { return h.Parse(args) }
}

func aServer(strategy string) func(*harness.Harness) {
	return func(h *harness.Harness) { h.Run(vmModule, serverTask("web", strategy, "")).Changed() }
}

// everyChange has an entry for each module that writes.
func everyChange() []change {
	return []change{
		{
			module: vmModule, args: func(h *harness.Harness) harness.Args {
				return vmTask(h, "run_strategy: Manual, state: started, wait: true")
			},
			kind: harness.VM, count: 1, path: "status.ready", want: true, undo: "{name: web, state: absent, wait: true}",
		},
		{
			module: fleetModule, args: func(h *harness.Harness) harness.Args { return fleetTask(h, 2, "", "") },
			kind: harness.VM, count: 2, path: "status.ready", want: true, undo: "{vms: [web-0, web-1], state: absent}",
		},
		{
			module: pvcModule, args: func(h *harness.Harness) harness.Args { return pvcArgs(h, pvcImport("disk")) },
			kind: harness.DataVolume, count: 1, path: "status.phase", want: "Succeeded", undo: "{name: disk, state: absent, wait: true}",
		},
		{
			module: uploadModule, args: func(h *harness.Harness) harness.Args { return uploadArgs(h, "") },
			kind: harness.DataVolume, count: 1, path: "status.phase", want: "Succeeded",
		},
		{
			module: "kubevirt_resource",
			needs: func(h *harness.Harness) {
				h.Create("{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {a: old}}")
			},
			args: literally("{api_version: v1, kind: Secret, name: keys, definition: {stringData: {a: new}}}"),
			kind: harness.Secret, count: 1, path: "data.a", want: "bmV3", undo: "{api_version: v1, kind: Secret, name: keys, state: absent, wait: true}",
		},
		{
			module: snapshotModule, needs: aServer("Halted"), args: literally("{vm: web, name: before}"),
			kind: harness.Snapshot, count: 1, path: "status.readyToUse", want: true, undo: "{name: before, state: absent}",
		},
		{
			module: cloneModule, needs: aServer("Halted"), args: literally("{vm: web, name: copy}"),
			kind: harness.VM, count: 2, path: "spec.runStrategy", want: "Halted",
		},
		{
			module: migrateModule, needs: aServer("Always"),
			args: func(h *harness.Harness) harness.Args {
				return harness.Args{"vm": "web", "source_node": cmp.Or(h.Find(harness.VMI, "web").Text("status.nodeName"), "node1")}
			},
			kind: harness.Migration, count: 1, path: "status.phase", want: "Succeeded",
		},
		{
			module: diskModule, args: literally("{vm: web, name: disk}"),
			needs: func(h *harness.Harness) {
				aServer("Always")(h)
				runPVC(h, "cdi_source: {blank: true}").Changed()
			},
			kind: harness.VMI, count: 1, path: "status.volumeStatus[name=disk].phase", want: "Ready",
		},
		{
			module: credentialsModule, needs: aServer("Halted"), args: literally("{vm: web, guest_user: me, guest_password: correct-horse}"),
			kind: harness.VM, count: 1, path: "spec.template.spec.accessCredentials[*].userPassword.propagationMethod.qemuGuestAgent", want: []any{harness.Args{}},
		},
		{
			module: exportModule, needs: func(h *harness.Harness) {
				h.Run(pvcModule, "{name: disk, size: 1Mi, volume_mode: Block, wait: true}").Changed()
			},
			args: literally("{pvc: disk, dest: export.img}"), kind: exportKind,
		},
		{
			module: serviceModule, needs: aServer("Halted"), args: literally("{vm: web, name: ssh, ports: [{port: 22}]}"),
			kind: harness.Service, count: 1, path: "spec.ports[0].port", want: 22, undo: "{vm: web, name: ssh, state: absent}",
		},
	}
}

// everyTask returns valid options for each module, those that only read included.
func everyTask(h *harness.Harness) map[string]harness.Args {
	tasks := map[string]harness.Args{
		"vmi_info":               {"name": "web"},
		guestInfoModule:          {"vm": "web"},
		consoleModule:            {"vm": "web", "dialog": []harness.Args{{"send": planted}}},
		"kubevirt_vm_info":       {"name": "web", "wait": true},
		"kubevirt_resource_info": {"name": "web", "api_version": "v1", "kind": "Secret"},
	}
	for _, c := range everyChange() {
		tasks[c.module] = c.args(h)
	}
	return tasks
}

func overlaid(args harness.Args, layers ...harness.Args) harness.Args {
	args = maps.Clone(args)
	for _, layer := range layers {
		maps.Copy(args, layer)
	}
	return args
}

// eachChange has carryOut run each module's task and then its undoing, with and without a keeper, and checks the cluster after both.
func eachChange(t *testing.T, carryOut func(t *testing.T, h *harness.Harness, module string, args harness.Args)) {
	t.Helper()
	harness.EachWay(t, func(t *testing.T, way func(*harness.Harness) *harness.Harness) { eachChangeOneWay(t, way, carryOut) })
}

func eachChangeOneWay(t *testing.T, way func(*harness.Harness) *harness.Harness, carryOut func(*testing.T, *harness.Harness, string, harness.Args)) {
	t.Helper()
	for _, c := range everyChange() {
		t.Run(c.module, func(t *testing.T) {
			t.Parallel()
			h := way(harness.New(t))
			if c.needs != nil {
				c.needs(h)
			}
			carryOut(t, h, c.module, c.args(h))
			made := h.List(c.kind)
			require.Len(t, made, c.count)
			for _, o := range made {
				assert.Equal(t, c.want, o.Get(c.path), o.YAML())
			}
			if c.undo != "" {
				carryOut(t, h, c.module, h.Parse(c.undo))
				assert.Empty(t, h.List(c.kind))
			}
		})
	}
}
