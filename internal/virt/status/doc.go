// Package status reads how KubeVirt's objects stand: VMs, VMIs, pools, and the
// migrations, snapshots, restores and clones of a VM. An object, or nil for a
// missing one, goes in, and a verdict or a fact comes out.
package status
