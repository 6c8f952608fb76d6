package manifest

// StripServerFields removes from an object, in place, what `kubectl get -o yaml` shows but nobody declares: the status
// and the bookkeeping of the server, kubectl and controllers. Finalizers and owner references stay, since people do
// declare them. bookkeeping names further annotations to remove.
func StripServerFields(object map[string]any, bookkeeping ...string) {
	delete(object, "status")
	metadata, _ := object["metadata"].(map[string]any)
	for _, key := range []string{
		"uid", "resourceVersion", "generation", "managedFields", "selfLink",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		delete(metadata, key)
	}
	if annotations, _ := metadata["annotations"].(map[string]any); len(annotations) > 0 {
		for _, key := range append([]string{
			"kubectl.kubernetes.io/last-applied-configuration",
			"deployment.kubernetes.io/revision",
			"deprecated.daemonset.template.generation",
		}, bookkeeping...) {
			delete(annotations, key)
		}
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	stripNullTimestamps(object["spec"])
}

// stripNullTimestamps removes the `creationTimestamp: null` that Go programs write into the metadata of templates.
func stripNullTimestamps(value any) {
	switch value := value.(type) {
	case map[string]any:
		if metadata, _ := value["metadata"].(map[string]any); metadata["creationTimestamp"] == nil {
			delete(metadata, "creationTimestamp")
		}
		for _, field := range value {
			stripNullTimestamps(field)
		}
	case []any:
		for _, item := range value {
			stripNullTimestamps(item)
		}
	}
}
