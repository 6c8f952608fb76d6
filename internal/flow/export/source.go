package export

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/flow/snapshot"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/exports"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

const useSnapshot = "stop the VM, or take a snapshot with kubevirt_vm_snapshot and export that with the option snapshot"

// inUseError is a disk that something may be writing to.
type inUseError struct{ error }

// source is what is exported. A VM's disk is exported as its PVC: KubeVirt
// then leaves the VM's other disks alone, and notices any other user of this one.
type source struct {
	ref    object.Ref
	object object.Object
	pvc    string
	// restored are the PVCs of a snapshot, all of which KubeVirt restores for an export.
	restored []string
	// frozen is set for a snapshot, whose bytes never change.
	frozen bool
}

func (j *job) findSource(ctx context.Context) (err error) {
	if j.opts.Snapshot != "" {
		err = j.findInSnapshot(ctx)
	} else {
		err = j.findPVC(ctx)
	}
	if _, folderErr := os.Stat(filepath.Dir(j.out.Dest)); folderErr != nil && j.CheckMode {
		j.Warnf("dest: the folder %s does not exist, so the task fails unless an earlier one makes it", filepath.Dir(j.out.Dest))
	}
	host, _ := os.Hostname() // It only keeps the exports of two hosts apart.
	name, fits := exports.Name(j.source.object, host+":"+j.out.Dest, j.source.restored)
	j.ref = exports.Resource.Named(j.opts.Namespace, name)
	tooLong := !fits || !j.source.frozen && len(j.source.pvc) > validation.DNS1123LabelMaxLength
	if err == nil && tooLong && j.Cluster(ctx).Before(6) {
		return fmt.Errorf("cannot export %s: it takes KubeVirt 1.6 or newer, because a PVC's name is too long for older ones; "+
			"copy the disk with kubevirt_image, and export that PVC", j.source.ref)
	}
	return err
}

func noImage(pvc string) error {
	return fmt.Errorf("KubeVirt does not offer the PVC %s as a disk image; if it holds one, annotate it with %s: kubevirt", pvc, virt.ContentType)
}

func (j *job) findPVC(ctx context.Context) (err error) {
	j.source.pvc = j.opts.PVC
	if j.opts.VM != "" {
		vm, err := j.stoppedVM(ctx)
		if err != nil {
			return err
		}
		if err := move.CheckComplete(vm); err != nil {
			return err
		}
		volume, err := vmspec.PickPersistent(vm, j.opts.Volume)
		if err != nil {
			return fmt.Errorf("%s %w", vm.Title(), err)
		}
		j.source.pvc = vmspec.PVCOf(volume)
	}
	j.source.ref = object.PVCs.Named(j.opts.Namespace, j.source.pvc)
	if j.source.object, err = j.Require(ctx, j.source.ref); err != nil {
		return err
	}
	if !exports.OffersImage(j.source.object) {
		return noImage(j.source.pvc)
	}
	if err := j.checkFills(ctx); err != nil {
		return err
	}
	return j.checkUnused(ctx)
}

// checkFills refuses a disk that CDI fills only for its first user. KubeVirt waits for the data, and so never becomes that user.
func (j *job) checkFills(ctx context.Context) error {
	if pvc := j.source.object; pvc.Owner(virt.DataVolumes.Kind) == nil || (disks.Volume{PVC: pvc}).Bound() {
		return nil
	}
	// Without the permission, the wait says that the PVC is not populated.
	dataVolume, _ := j.Client.Get(ctx, virt.DataVolumes.Named(j.opts.Namespace, j.source.pvc))
	if virt.AwaitsConsumer(dataVolume) {
		return fmt.Errorf("cannot export %s: it is on storage that binds on first use, and is still empty; start its VM once", j.source.ref)
	}
	return nil
}

func (j *job) stoppedVM(ctx context.Context) (object.Object, error) {
	vm, err := j.Require(ctx, virt.VMs.Named(j.opts.Namespace, j.opts.VM))
	if err == nil && power.FromStatus(vm).Heading() != power.Stopped {
		err = inUseError{fmt.Errorf("cannot export %s while it is running; %s", vm.Title(), useSnapshot)}
	}
	return vm, err
}

// checkUnused fails where KubeVirt would leave the export pending for ever.
func (j *job) checkUnused(ctx context.Context) error {
	pods, err := j.Client.Find(ctx, object.Pods.In(j.opts.Namespace))
	if holder := exports.Holder(j.source.pvc, pods, j.opts.VM); holder != "" {
		return inUseError{fmt.Errorf("cannot export %s while %s uses it; for a VM's disk, %s", j.source.ref, holder, useSnapshot)}
	}
	return err
}

// recheck finds out whether somebody has started to use the disk. KubeVirt ends the server for a guest, but may not notice another pod.
func (j *job) recheck(ctx context.Context) error {
	if j.source.frozen {
		return nil
	}
	if j.opts.VM != "" {
		if _, err := j.stoppedVM(ctx); err != nil {
			return err
		}
	}
	return j.checkUnused(ctx)
}

func (j *job) findInSnapshot(ctx context.Context) error {
	ref := virt.Snapshots.Named(j.opts.Namespace, j.opts.Snapshot)
	taken, err := j.Require(ctx, ref)
	if err == nil && !j.CheckMode {
		taken, err = j.Until(ctx, ref, taken, "be ready", status.Snapshot)
	}
	j.source = source{ref: ref, object: taken, frozen: true}
	if err != nil || j.CheckMode && status.Snapshot(taken).State == verdict.Pending {
		return err
	}
	content, err := snapshot.ReadContent(ctx, j.Task, taken)
	if err != nil {
		return err
	}
	backup, err := content.PickBackup(j.opts.Volume)
	if err != nil {
		return fmt.Errorf("%s %w", ref, err)
	}
	j.source.pvc = backup.String("persistentVolumeClaim", "metadata", "name")
	for _, other := range object.Object(content).Items("spec", "volumeBackups") {
		j.source.restored = append(j.source.restored, other.String("persistentVolumeClaim", "metadata", "name"))
	}
	return nil
}
