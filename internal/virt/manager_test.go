package virt

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestOtherManager(t *testing.T) {
	ownedBy := func(kind string) string {
		return "ownerReferences: [{kind: " + kind + ", name: boss, controller: true}]"
	}
	const tracked = "annotations: {argocd.argoproj.io/tracking-id: 'shop:kubevirt.io/VirtualMachine:ns/"
	for _, c := range []struct{ kind, metadata, edited, deleted string }{
		{"VirtualMachine", "", "", ""},
		{"VirtualMachine", ownedBy("VirtualMachinePool"), "the VirtualMachinePool boss", "the VirtualMachinePool boss"},
		{"VirtualMachine", "ownerReferences: [{kind: ConfigMap, name: boss}]", "", ""},
		{"VirtualMachineInstance", ownedBy("VirtualMachine"), "", "the VirtualMachine boss"},
		{"PersistentVolumeClaim", ownedBy("DataVolume") + ", labels: {argocd.argoproj.io/instance: shop}", "", ""},
		{"ConfigMap", ownedBy("Appliance") + ", managedFields: [{manager: us, fieldsV1: {'f:metadata': {'f:ownerReferences': {}}}}]", "", ""},
		{"VirtualMachine", tracked + "web'}", "the Argo CD application shop", "the Argo CD application shop"},
		{"VirtualMachine", tracked + "source-of-a-clone'}", "", ""},
		{"VirtualMachine", "labels: {app.kubernetes.io/instance: chart}", "", ""},
		{
			"VirtualMachine", "labels: {app.kubernetes.io/instance: shop}, managedFields: [{manager: argocd-controller, fieldsV1: {'f:metadata': {'f:labels': {}}}}]",
			"the Argo CD application shop", "the Argo CD application shop",
		},
		{"Service", "labels: {kustomize.toolkit.fluxcd.io/name: apps}", "the Flux Kustomization apps", "the Flux Kustomization apps"},
	} {
		stored := objecttest.Parse(t, "{kind: "+c.kind+", metadata: {name: web, "+c.metadata+"}}")
		assert.Equal(t, c.edited, OtherManager(stored, false, "us"), "%+v", c)
		assert.Equal(t, c.deleted, OtherManager(stored, true, "us"), "%+v", c)
	}
}

func TestCheckName(t *testing.T) {
	roles := object.Resource{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "Role"}
	for ref, fault := range map[object.Ref]string{
		VMs.Named("ns", "web.01"):          "",
		VMs.Named("ns", "WEB01"):           "did you mean web01?",
		DataVolumes.Named("ns", "a_b"):     "not a valid name for a DataVolume",
		object.Secrets.Named("ns", "a "):   "did you mean a?",
		object.Services.Named("ns", "a.b"): "up to 63",
		roles.Named("ns", "system:Reader"): "",
	} {
		if fault == "" {
			assert.NoError(t, CheckName(ref), ref)
		} else {
			assert.ErrorContains(t, CheckName(ref), fault, ref)
		}
	}
}
