package export

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/exports"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
)

const useSnapshot = "stop the VM, or take a snapshot with kubevirt_vm_snapshot and export that with the option snapshot"

// source is what is exported. A VM's disk is exported as its PVC: KubeVirt
// then leaves the VM's other disks alone, and notices any other user of this one.
type source struct {
	ref    object.Ref
	object object.Object
	pvc    string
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
	j.ref = exports.Resource.Named(j.opts.Namespace, exports.Name(j.source.object, host+":"+j.out.Dest))
	return err
}

func (j *job) findPVC(ctx context.Context) (err error) {
	j.source.pvc = j.opts.PVC
	if j.opts.VM != "" {
		vm, err := j.stoppedVM(ctx)
		if err != nil {
			return err
		}
		if j.source.pvc, err = exports.OfVM(vm).Pick(j.opts.Volume); err != nil {
			return fmt.Errorf("cannot export %s: %w", vm.Title(), err)
		}
	}
	j.source.ref = object.PVCs.Named(j.opts.Namespace, j.source.pvc)
	if j.source.object, err = j.Require(ctx, j.source.ref); err != nil {
		return err
	}
	return j.checkUnused(ctx)
}

func (j *job) stoppedVM(ctx context.Context) (object.Object, error) {
	vm, err := j.Require(ctx, virt.VMs.Named(j.opts.Namespace, j.opts.VM))
	if err == nil && power.FromStatus(vm).Heading() != power.Stopped {
		err = fmt.Errorf("cannot export %s while it is running; %s", vm.Title(), useSnapshot)
	}
	return vm, err
}

// checkUnused fails where KubeVirt would leave the export pending for ever.
func (j *job) checkUnused(ctx context.Context) error {
	pods, err := j.Client.Find(ctx, object.Pods.In(j.opts.Namespace))
	if holder := exports.Holder(j.source.pvc, pods, j.opts.VM); holder != "" {
		return fmt.Errorf("cannot export %s while %s uses it; for a VM's disk, %s", j.source.ref, holder, useSnapshot)
	}
	return err
}

// recheck finds out, after a cut, whether somebody has started to use the disk. That makes KubeVirt end the server.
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
	snapshot, err := j.Require(ctx, ref)
	if err == nil && !j.CheckMode {
		snapshot, err = j.Until(ctx, ref, snapshot, "be ready", status.Snapshot)
	}
	j.source = source{ref: ref, object: snapshot, frozen: true}
	contentName := snapshot.String("status", "virtualMachineSnapshotContentName")
	if err != nil || contentName == "" && j.CheckMode {
		return err
	}
	content, err := j.Require(ctx, virt.SnapshotContents.Named(ref.Namespace, contentName))
	if err != nil {
		return err
	}
	if j.source.pvc, err = exports.OfSnapshot(content).Pick(j.opts.Volume); err != nil {
		return fmt.Errorf("cannot export %s: %w", ref, err)
	}
	return nil
}
