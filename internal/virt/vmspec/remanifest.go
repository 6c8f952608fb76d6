package vmspec

import (
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

// WithManifest returns w for another form of its manifest, which has been typed. What the cluster has told since stays.
func (w Wanted) WithManifest(manifest object.Object) Wanted {
	w.patch = FromManifest(new(schema.Typer), "", manifest, w.replace).patch
	return w
}
