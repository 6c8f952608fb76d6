package apply

import (
	"context"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// withoutGoneOwners returns the write less the owner references that it adds to objects which do not exist.
// A saved manifest has such references, and the garbage collector would delete the object for them.
func (a *application) withoutGoneOwners(ctx context.Context, write *object.Write, stored object.Object) (*object.Write, error) {
	given, held := write.Body.Items("metadata", "ownerReferences"), stored.Items("metadata", "ownerReferences")
	var kept []object.Object
	for _, owner := range given {
		gone := false
		if !slices.ContainsFunc(held, func(other object.Object) bool { return other["uid"] == owner["uid"] }) {
			var err error
			if gone, err = a.ownerIsGone(ctx, owner); err != nil {
				return nil, err
			}
		}
		if !gone {
			kept = append(kept, owner)
		}
	}
	if len(kept) == len(given) {
		return write, nil
	}

	cleaned := *write
	cleaned.Body, cleaned.Certain = write.Body.Clone(), stored == nil
	if kept == nil && write.Method == object.Replaced {
		kept = held
	}
	if cleaned.Body.Set(kept, "metadata", "ownerReferences"); kept == nil {
		cleaned.Body.Remove("metadata", "ownerReferences")
	}
	return &cleaned, nil
}

// ownerIsGone warns of an owner that is gone, or that cannot be looked up.
func (a *application) ownerIsGone(ctx context.Context, owner object.Object) (bool, error) {
	name, uid := owner.String("name"), owner.String("uid")
	if name == "" || uid == "" || owner.Kind() == "" || owner.String("apiVersion") == "" {
		return false, nil // the server refuses it, and says why
	}
	resource, err := a.Client.Discover(ctx, owner.String("apiVersion"), owner.Kind())
	if group := (object.Resource{APIVersion: owner.String("apiVersion")}).Group(); client.IsAPIMissing(err) && group != "" {
		resource, err = a.Client.Discover(ctx, group+"/", owner.Kind())
	}
	var found object.Object
	if err == nil {
		ref := resource.Named(a.goal.Ref.Namespace, name)
		if ref.Namespace == "" && !ref.ClusterScoped {
			return false, nil // the garbage collector ignores a cluster-wide object's reference to a namespaced kind
		}
		if ref.Validate() == nil {
			found, err = a.Client.Get(ctx, ref)
		}
	}

	switch title := owner.Kind() + " " + name; {
	case client.IsForbidden(err):
		a.Warnf("%s: without the permission to get %s, the task cannot check that the owner %s exists; if it does not, Kubernetes deletes the object",
			a.goal.Ref, resource.Plural, title)
		return false, nil
	case err != nil && !client.IsAPIMissing(err):
		return false, fmt.Errorf("cannot check the owners of %s: %w", a.goal.Ref, err)
	case found.UID() != uid:
		a.Warnf("%s: its owner %s with the UID %s does not exist, so that reference was dropped; Kubernetes would have deleted the object for it",
			a.goal.Ref, title, uid)
		return true, nil
	default:
		return false, nil
	}
}
