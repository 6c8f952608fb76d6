package cluster

import (
	"context"
	"slices"

	"virtgo.kubevirt/internal/object"
)

// Locate is Discover without a request for the kinds that manifests most often hold.
func (c *Client) Locate(ctx context.Context, apiVersion, kind string) (Resource, error) {
	const rbac = "rbac.authorization.k8s.io/v1"
	for _, resource := range []Resource{
		VirtualMachines.At("kubevirt.io/v1alpha3"),
		VirtualMachineInstances.At("kubevirt.io/v1alpha3"),
		{"kubevirt.io/v1", "KubeVirt", "kubevirts", false},
		{"kubevirt.io/v1", "VirtualMachineInstanceReplicaSet", "virtualmachineinstancereplicasets", false},
		{"pool.kubevirt.io/v1alpha1", "VirtualMachinePool", "virtualmachinepools", false},
		{"pool.kubevirt.io/v1beta1", "VirtualMachinePool", "virtualmachinepools", false},
		{"v1", "ServiceAccount", "serviceaccounts", false},
		{"apps/v1", "DaemonSet", "daemonsets", false},
		{"apps/v1", "Deployment", "deployments", false},
		{"apps/v1", "StatefulSet", "statefulsets", false},
		{"batch/v1", "CronJob", "cronjobs", false},
		{"batch/v1", "Job", "jobs", false},
		{rbac, "Role", "roles", false},
		{rbac, "RoleBinding", "rolebindings", false},
		{rbac, "ClusterRole", "clusterroles", true},
		{rbac, "ClusterRoleBinding", "clusterrolebindings", true},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", true},
	} {
		if resource.APIVersion == apiVersion && resource.Kind == kind {
			return resource, nil
		}
	}
	return c.Discover(ctx, apiVersion, kind)
}

// HasStatus reports whether a kind has the status subresource. It sends no request after a Discover that did.
func (c *Client) HasStatus(ctx context.Context, resource Resource) (bool, error) {
	listed := func(served object.Object, name string) bool {
		return slices.ContainsFunc(served.Items("resources"), func(entry object.Object) bool { return entry.String("name") == name })
	}
	cached, _ := c.discovered.Load(resource.APIVersion)
	served, _ := cached.(object.Object)
	if !listed(served, resource.Plural) {
		var err error
		call := Call{Step: "look up the kind " + resource.Kind, APIVersion: resource.APIVersion}
		if served, err = c.read(ctx, call, apiPath(resource.APIVersion), nil); err != nil {
			return false, err
		}
		c.discovered.Store(resource.APIVersion, served)
	}
	return listed(served, resource.Plural+"/status"), nil
}
