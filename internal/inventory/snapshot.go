package inventory

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"strings"

	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/virt"
)

// snapshotVersion changes when an older snapshot would be misread. One of another version is fetched again.
const snapshotVersion = 1

// snapshot is what the cluster said, less all that no host needs. It is what Ansible's cache stores.
type snapshot struct {
	Version int `json:"version"`
	// Query is a digest of the options that decide what is fetched.
	Query      string    `json:"query"`
	Server     string    `json:"server"`
	BaseDomain string    `json:"baseDomain,omitzero"`
	Warnings   []string  `json:"warnings,omitzero"`
	VMs        []vm      `json:"vms"`
	VMIs       []vm      `json:"vmis"`
	Services   []service `json:"services"`
}

// vm is a VirtualMachine or a VMI.
type vm struct {
	Metadata metadata                   `json:"metadata"`
	Spec     *spec                      `json:"spec"`
	Status   map[string]json.RawMessage `json:"status"`
}

// spec leaves out nearly everything, so cloud-init data is never decoded.
type spec struct {
	Hostname string `json:"hostname,omitzero"`
	// Networks say which address masquerade gives the guest inside its pod. Older snapshots lack them.
	Networks []struct {
		Pod map[string]any `json:"pod,omitzero"`
	} `json:"networks,omitzero"`
}

type metadata struct {
	Name            string            `json:"name"`
	Namespace       string            `json:"namespace"`
	UID             string            `json:"uid"`
	ResourceVersion string            `json:"resourceVersion,omitzero"`
	Labels          map[string]string `json:"labels,omitzero"`
	Annotations     map[string]string `json:"annotations,omitzero"`
	Owners          []struct {
		Kind string `json:"kind"`
		UID  string `json:"uid"`
	} `json:"ownerReferences,omitzero"`
}

func (m *vm) complete() bool {
	return m.Spec != nil && m.Status != nil && m.Metadata.Name != "" && m.Metadata.Namespace != "" && m.Metadata.UID != ""
}

// statusField is the zero T if the field is missing or of another type.
func statusField[T any](m *vm, key string) (value T) {
	if raw := m.Status[key]; raw != nil {
		_ = json.Unmarshal(raw, &value)
	}
	return value
}

// ownerUID stays the same when the guest restarts.
func (m *vm) ownerUID() string {
	for _, owner := range m.Metadata.Owners {
		if owner.Kind == "VirtualMachine" {
			return owner.UID
		}
	}
	return m.Metadata.UID
}

// keepUsable drops the VMs that make no host, and the annotations that must not be stored.
func keepUsable(vms []vm) []vm {
	kept, secret := vms[:0], secretAnnotations()
	for _, m := range vms {
		if m.complete() {
			maps.DeleteFunc(m.Metadata.Annotations, secret)
			kept = append(kept, m)
		}
	}
	return kept
}

// secretAnnotations returns the test for an annotation that is a secret, or a copy of a manifest that has one.
func secretAnnotations() func(key, value string) bool {
	rules := virt.SecretRules()
	return func(key, value string) bool {
		return rules.SecretAnnotation(key, value) || strings.Contains(value, "#cloud-config") ||
			strings.Contains(value, `"userData`) || strings.Contains(value, `"networkData`)
	}
}

// query leaves out secrets, and the environment: like any inventory cache, ours belongs to the file.
func (c *settings) query() string {
	shown := config.HandOverOptions(c.Connection).Options
	encoded, _ := json.Marshal([]any{ // Strings and booleans always encode.
		c.APIVersion, c.Namespaces, c.LabelSelector, c.needsServices(), c.needsDomain(),
		shown.Host, shown.Kubeconfig, c.Connection.Context, shown.ImpersonateUser, shown.ImpersonateGroups,
	})
	digest := sha256.Sum256(encoded)
	return hex.EncodeToString(digest[:8])
}

// openSnapshot returns nil unless stored is a snapshot of this version that answers the query.
func openSnapshot(stored []byte, query string) *snapshot {
	var s snapshot
	if json.Unmarshal(stored, &s) != nil || s.Version != snapshotVersion || s.Query != query {
		return nil
	}
	s.VMs, s.VMIs = keepUsable(s.VMs), keepUsable(s.VMIs)
	return &s
}
