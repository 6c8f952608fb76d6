package object

import (
	"slices"
	"strings"
)

// Controller returns the reference to the owner that controls o, or nil.
func (o Object) Controller() Object {
	for _, owner := range o.Items("metadata", "ownerReferences") {
		if owner.Bool("controller") {
			return owner
		}
	}
	return nil
}

// SetBy tells whether a field manager set a key of o's metadata.
func (o Object) SetBy(fieldManager, key string) bool {
	return slices.ContainsFunc(o.Items("metadata", "managedFields"), func(entry Object) bool {
		return entry.String("manager") == fieldManager && entry.Get("fieldsV1", "f:metadata", "f:"+key) != nil
	})
}

// GitOpsManager names the Argo CD or Flux object that keeps o as it is in a repository, or is empty.
func (o Object) GitOpsManager() string {
	const argo = "the Argo CD application "
	// The ID ends in the object's own identity, so Argo CD passes over one that was copied from another object.
	if id := o.Annotation("argocd.argoproj.io/tracking-id"); id != "" {
		application, tracked, _ := strings.Cut(id, ":")
		if strings.Contains(tracked, "/"+o.Kind()+":") && strings.HasSuffix(tracked, "/"+o.Name()) {
			return argo + application
		}
		return ""
	}
	if application := o.Label("argocd.argoproj.io/instance"); application != "" {
		return argo + application
	}
	// Helm charts set this label too.
	if application := o.Label("app.kubernetes.io/instance"); application != "" &&
		(o.SetBy("argocd-controller", "labels") || o.SetBy("argocd-application-controller", "labels")) {
		return argo + application
	}
	if name := o.Label("kustomize.toolkit.fluxcd.io/name"); name != "" {
		return "the Flux Kustomization " + name
	}
	if name := o.Label("helm.toolkit.fluxcd.io/name"); name != "" {
		return "the Flux HelmRelease " + name
	}
	return ""
}
