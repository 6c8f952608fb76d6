package virtclient

import (
	"context"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// Expand returns what KubeVirt makes of a VM, stored or not, and its instancetype and preference. It changes nothing.
func (c Client) Expand(ctx context.Context, vm object.Object) (object.Object, error) {
	path := object.Resource{APIVersion: subresources, Plural: "expand-vm-spec"}.CollectionPath(vm.Namespace())
	return c.api.Ask(ctx, client.Call{Step: "expand the spec of " + vm.Title(), APIVersion: subresources}, path, vm)
}
