package virt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
)

// Settings is KubeVirt's configuration as it holds in one namespace.
type Settings struct {
	// Minor is the 9 of v1.9.0.
	Minor int
	Gates map[string]bool
	// LiveUpdate is false under the rollout strategy Stage.
	LiveUpdate bool
	// Migrates says that KubeVirt itself migrates a guest whose change needs that.
	Migrates bool
}

// Before reports whether KubeVirt is older than 1.minor.
func (s Settings) Before(minor int) bool { return s.Minor < minor }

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
	installed, _, _ := unstructured.NestedString(resource.Object, "status", "observedKubeVirtVersion")
	release, err := utilversion.ParseGeneric(cmp.Or(scope.Annotations[Version], installed, "1.9"))
	if err != nil {
		return Settings{}, fmt.Errorf("the annotation %s of the namespace %s: %w", Version, namespace, err)
	}
	settings := Settings{Minor: int(release.Minor())}
	// An older version has the gates that people turn on to get the same features.
	gates := map[string]bool{"Snapshot": true, "DeclarativeHotplugVolumes": !settings.Before(9), "HotplugVolumes": settings.Before(9)}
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
	methods, _, _ := unstructured.NestedStringSlice(resource.Object, "spec", "workloadUpdateStrategy", "workloadUpdateMethods")
	settings.Gates = gates
	settings.LiveUpdate = rollout == string(v1.VMRolloutStrategyLiveUpdate) || rollout == "" && !settings.Before(6)
	settings.Migrates = slices.Contains(append(methods, scope.Annotations[WorkloadUpdates]), string(v1.WorkloadUpdateMethodLiveMigrate))
	return settings, nil
}
