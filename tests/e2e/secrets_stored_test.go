package e2e

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/collection/catalog"
	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// storedSecrets has a secret of its own in every place. Each @ stands for the mark and a hyphen, AT for an @,
// and ENCODED for user data in base64.
const storedSecrets = `
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: web
  labels: {app: web}
  annotations:
    kubevirt.io/ignitiondata: '{"passwd": "@ignition"}'
    kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"source":{"http":{"url":"https://me:@older-urlATa.invalid/os"}}}}'
spec:
  runStrategy: Always
  dataVolumeTemplates:
    - metadata: {name: root}
      spec:
        source: {http: {url: "https://me:@urlATa.invalid/os?token=@query", extraHeaders: ["Authorization: Bearer @header"]}}
        storage: {storageClassName: standard, accessModes: [ReadWriteMany], resources: {requests: {storage: 8Mi}}}
  template:
    spec:
      domain: {memory: {guest: 64Mi}, devices: {interfaces: [{name: default, masquerade: {}}]}}
      networks: [{name: default, pod: {}}]
      volumes:
        - {name: root, dataVolume: {name: root}}
        - {name: init, cloudInitNoCloud: {userData: "#cloud-config\npassword: @user-data", networkData: "wifis:\n  password: @network-data"}}
---
apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata: {name: data}
spec:
  source: {http: {url: "https://me:@data-urlATa.invalid/data", extraHeaders: ["X-Api-Key: @data-header"]}}
  storage: {storageClassName: standard, resources: {requests: {storage: 1Gi}}}
---
apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata: {name: broken}
spec:
  source: {http: {url: "https://me:@broken-urlATa.invalid/missing?sig=@broken-query"}}
  storage: {storageClassName: direct, resources: {requests: {storage: 1Gi}}}
---
apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata:
  name: disk
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"source":{"s3":{"url":"https://a.invalid/b?X-Amz-Signature=@upload"}}}}'}
spec:
  source: {upload: {}}
  storage: {storageClassName: standard, resources: {requests: {storage: 1Gi}}}
---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: drive}
spec:
  runStrategy: Halted
  template:
    metadata: {annotations: {kubevirt.io/ignitiondata: '{"passwd": "@template-ignition"}'}}
    spec:
      domain: {memory: {guest: 64Mi}, devices: {}}
      volumes: [{name: init, cloudInitConfigDrive: {userDataBase64: ENCODED, networkData: "password: @drive"}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sysprep}
data: {Autounattend.xml: "<Password>@sysprep</Password>"}`

// secretStep is a task that repeats no secret, and the stored object that a webhook quotes when it refuses the task's writes.
type secretStep struct {
	module string
	args   any
	kind   harness.Kind
	name   string
}

// secretSteps run in order, on one cluster.
func secretSteps(h *harness.Harness) []secretStep {
	return []secretStep{
		{migrateModule, "{vm: web}", harness.VMI, "web"},
		{serviceModule, "{vm: web, name: ssh, ports: [{port: 22}]}", harness.VM, "web"},
		{consoleModule, `{vm: web, dialog: [{send: ""}, {expect: "login:"}]}`, harness.VMI, "web"},
		{pvcModule, "{name: data, labels: {a: b}}", harness.DataVolume, "data"},
		{uploadModule, uploadArgs(h, "name: disk, storage_class_name: standard"), harness.DataVolume, "disk"},
		{diskModule, "{vm: web, name: data}", harness.VM, "web"},
		{diskModule, "{vm: web, name: data, state: absent}", harness.VM, "web"},
		{vmModule, "{name: web, state: stopped, wait: true}", harness.VM, "web"},
		{credentialsModule, "{vm: web, guest_user: me, guest_password: " + planted + "-guest}", harness.VM, "web"},
		{exportModule, "{vm: web, volume: root, dest: root.img.gz, format: gzip}", harness.VM, "web"},
		{fleetModule, "{label_selectors: app=web, state: patched, vm_defaults: {cloud_init_nocloud: {userData: '#cloud-config'}}}", harness.VM, "web"},
		{credentialsModule, grant(h, "guest_password: "+planted+"-guest", publicKey(1)), harness.VM, "web"},
		{imageModule, `{name: base, vm: web, version: "1"}`, harness.VM, "web"},
		{exportModule, harness.Args{"vm": "web", "dest": filepath.Join(h.Dir, "root.img")}, harness.VM, "web"},
		{snapshotModule, "{vm: web, name: before}", harness.VM, "web"},
		{cloneModule, "{vm: web, name: copy}", harness.VM, "web"},
		{snapshotModule, "{name: before, state: restored}", harness.VM, "web"},
		{resourceModule, "{kind: ConfigMap, name: sysprep, definition: {data: {Autounattend.xml: '<Empty/>'}}}", harness.ConfigMap, "sysprep"},
		{resourceModule, "{api_version: kubevirt.io/v1, kind: VirtualMachine, name: copy, state: absent}", harness.VM, "copy"},
		{fleetModule, "{vms: [drive], state: absent}", harness.VM, "drive"},
		{pvcModule, "{name: data, state: absent}", harness.DataVolume, "data"},
		{vmModule, "{name: web, state: absent}", harness.VM, "web"},
	}
}

func TestEveryWritingModuleMeetsTheStoredSecrets(t *testing.T) {
	t.Parallel()
	steps := secretSteps(harness.NewInert(t))
	for _, module := range catalog.Modules() {
		covered := slices.ContainsFunc(steps, func(step secretStep) bool { return step.module == module.Name })
		assert.True(t, covered || module.ReadOnly, "%s writes, so add a task of it to secretSteps", module.Name)
	}
}

func TestStoredSecretsStayOutOfEveryModulesOutput(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Create(strings.NewReplacer("@", planted+"-", "AT", "@", "ENCODED", base64.StdEncoding.EncodeToString([]byte(plantedUserData))).Replace(storedSecrets))
	h.WaitFor(harness.VM, "web", "status.ready", true)
	awaitFilled(h, "data")
	run := func(module string, args any, options ...harness.Option) *harness.Result {
		t.Log(module, args)
		return h.Run(module, overlaid(h.Parse(args), harness.Args{"_ansible_verbosity": 3}), append(options, harness.Diff)...).Hides(plantedForms()...)
	}

	// Info modules stay faithful, and only what they return can be written back.
	saved := h.Run("kubevirt_vm_info", "{name: web}").OK().Map("resources[0]")
	assert.Contains(t, saved.YAML(), planted+"-url")
	run(vmModule, harness.Args{"definition": saved}).Unchanged()
	masked := run(vmModule, "{name: web}").Unchanged().Get("result.spec.dataVolumeTemplates")
	run(vmModule, harness.Args{"name": "web", "data_volume_templates": masked}).Failed("source.http.url holds the mask").Equal("changed", false)

	run(pvcModule, "{name: broken, wait: true, stuck_timeout: 1}").Failed("keeps failing")

	for _, step := range secretSteps(h) {
		stored := h.Get(step.kind, step.name)
		delete(stored.Map("metadata"), "managedFields")
		quoted, err := json.Marshal(stored)
		require.NoError(t, err)
		require.Contains(t, string(quoted), planted)
		proxy := h.Proxy()
		rule := always(faultproxy.Write)
		if step.module == consoleModule {
			rule = faultproxy.Rule{Path: "/console$"}
		}
		proxy.Inject(rule, faultproxy.Refuse(http.StatusBadRequest, "policy forbids "+string(quoted)))

		run(step.module, step.args, harness.Through(proxy)).Failed("policy forbids")
		run(step.module, step.args, harness.Check).Changed()
		run(step.module, step.args).Changed()
	}
}
