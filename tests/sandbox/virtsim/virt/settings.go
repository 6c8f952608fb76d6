package virt

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
)

// Settings is KubeVirt's configuration as it holds in one namespace.
type Settings struct {
	Gates map[string]bool
	// LiveUpdate is false under the rollout strategy Stage.
	LiveUpdate bool
}

// ReadSettings lays the namespace's annotations over the KubeVirt resource.
func ReadSettings(ctx context.Context, h *host.Host, namespace string) (Settings, error) {
	resource := host.Object(v1.KubeVirtGroupVersionKind)
	if err := h.Client.Get(ctx, client.ObjectKey{Namespace: "kubevirt", Name: "kubevirt"}, resource); client.IgnoreNotFound(err) != nil {
		return Settings{}, err
	}
	var scope corev1.Namespace
	if err := h.GetFresh(ctx, client.ObjectKey{Name: namespace}, &scope); client.IgnoreNotFound(err) != nil {
		return Settings{}, err
	}
	gates := map[string]bool{"Snapshot": true, "DeclarativeHotplugVolumes": true}
	for _, list := range []string{"disabledFeatureGates", "featureGates"} {
		names, _, _ := unstructured.NestedStringSlice(resource.Object, "spec", "configuration", "developerConfiguration", list)
		for _, name := range names {
			gates[name] = list == "featureGates"
		}
	}
	for entry := range strings.SplitSeq(scope.Annotations[FeatureGates], ",") {
		name, off := strings.CutPrefix(strings.TrimSpace(entry), "-")
		gates[name] = !off
	}
	rollout, overridden := scope.Annotations[RolloutStrategy]
	if !overridden {
		rollout, _, _ = unstructured.NestedString(resource.Object, "spec", "configuration", "vmRolloutStrategy")
	}
	return Settings{Gates: gates, LiveUpdate: rollout != string(v1.VMRolloutStrategyStage)}, nil
}
