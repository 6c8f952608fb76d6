package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestAKindIsFoundWithoutItsGroup(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(resourceModule, manifests(h, "", machineManifest("Halted", "1"))).Changed()
	for _, version := range []string{"v1", "/v1", "kubevirt.io/"} {
		h.Run(resourceInfoModule, `{kind: vm, api_version: `+version+`}`).Equal("resources[*].apiVersion", []string{"kubevirt.io/v1"})
	}
	h.Run("kubevirt_vm_info", `{api_version: v1}`).Equal("resources[*].metadata.name", []string{"web"})
	h.Run("kubevirt_vm", `{api_version: v1, name: web, state: stopped}`).Unchanged()
	h.Run(resourceInfoModule, `{kind: DataVolume}`).Equal("api_found", true)
	h.Run(resourceModule, `{api_version: kubevirt.io/v2, kind: VirtualMachine, name: web, state: absent}`).Failed("as kubevirt.io/v1")
	h.FourRuns(resourceModule, `{kind: VirtualMachine, name: web, state: absent, wait: true}`)
	assert.Nil(t, h.Find(harness.VM, "web"))
}

func TestOwnersThatAreGoneAreDropped(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	alive := h.Create(configMapManifest("alive", "")).Text("metadata.uid")
	const (
		gone = `{apiVersion: kubevirt.io/v1, kind: VirtualMachine, name: gone, uid: 0f0f}`
		// Another object has taken this one's name.
		replaced = `{apiVersion: v1, kind: ConfigMap, name: alive, uid: 1e1e}`
		pvc      = `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Mi}}}`
	)
	living := strings.Replace(replaced, "1e1e", alive, 1)
	saved := func(more, owners string) harness.Args {
		return manifests(h, more, `{kind: PersistentVolumeClaim, metadata: {name: a, ownerReferences: [`+owners+`]}, `+pvc+`}`)
	}
	const uids = "result.metadata.ownerReferences[*].uid"

	h.Run(resourceModule, saved("", gone), harness.Check).Changed().Warned("VirtualMachine gone", "dropped")
	h.Run(resourceModule, saved("wait: true", gone+","+living)).Changed().Warned("VirtualMachine gone").Equal(uids, []string{alive})
	for _, way := range []string{"", "force: true", "server_side_apply: {}"} {
		h.Run(resourceModule, saved(way, replaced)).Unchanged().Warned("ConfigMap alive", "1e1e").Equal(uids, []string{alive})
	}
	proxy := h.Proxy()
	h.Run(resourceModule, saved("", living), harness.Through(proxy)).Unchanged().NoWarnings()
	assert.Len(t, proxy.Requests(), 1, "an owner that the object has is not looked up")

	h.Run("kubevirt_pvc", `{name: b, definition: {metadata: {ownerReferences: [`+gone+`]}, `+pvc+`}}`).Changed().Warned("dropped")
	h.Run("kubevirt_vm", `{name: c, state: stopped, memory: 1Gi, definition: {metadata: {ownerReferences: [`+gone+`]}}}`).Changed().Warned("dropped")
	assert.False(t, h.Get(harness.VM, "c").Has("metadata.ownerReferences"))

	limited := h.User(harness.Allow("", "secrets", "get create"))
	h.Run(resourceModule, `{kind: Secret, name: d, definition: {metadata: {ownerReferences: [`+living+`]}}}`, harness.As(limited)).
		Changed().Warned("get configmaps").Equal(uids, []string{alive})
}

func TestServerSideApplyOwnsValuesThatAlreadyMatch(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	as := func(manager, data string) harness.Args {
		return manifests(h, "server_side_apply: {field_manager: "+manager+"}", configMapManifest("a", data))
	}
	h.Run(resourceModule, as("theirs", "shared: x, other: x")).Changed()
	h.Run(resourceModule, as("ours", "shared: x"), harness.Check).Unchanged()
	assert.Len(t, h.Get(harness.ConfigMap, "a").List("metadata.managedFields"), 1)
	h.Run(resourceModule, as("ours", "shared: x")).Unchanged()

	proxy := h.Proxy()
	h.Run(resourceModule, as("ours", "shared: x"), harness.Through(proxy)).Unchanged()
	assert.Len(t, proxy.Requests(), 2, "a read and a dry run")
	h.Run(resourceModule, as("theirs", "")).Changed().Equal("result.data", harness.Args{"shared": "x"})
}
