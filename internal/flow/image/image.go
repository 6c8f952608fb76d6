// Package image publishes golden images. Each version is a DataVolume, and a DataSource points at the current one.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/schema"
	"virtgo.kubevirt/internal/virt/snapshots"
)

const (
	// versionOf is the annotation that names the DataSource of which a DataVolume is a version.
	versionOf = "virtgo.kubevirt/image"
	// madeWith is the annotation that has a digest of the options for a version's PVC.
	madeWith  = "virtgo.kubevirt/image-options"
	cronLabel = "cdi.kubevirt.io/dataImportCron"
)

// Request is the options that say which image, and what its new version is made from.
type Request struct {
	// Name of the image: the DataSource that VMs name as their `data_source`.
	Name string `option:"name,required"`
	// Namespace of the image, and of `vm` or `snapshot`.
	Namespace string `option:"namespace,required"`
	// The stopped VM whose disk is copied.
	VM string `option:"vm"`
	// The VirtualMachineSnapshot whose disk is copied, in place of `vm`. Its VM may be running.
	Snapshot string `option:"snapshot"`
	// Which volume of `vm` or `snapshot` is copied. It can be left out if only one is persistent.
	Volume string `option:"volume"`
	// What CDI fills the version from, in place of `vm`. It is as in `kubevirt_pvc`, without `upload`.
	CDISource map[string]any `option:"cdi_source"`
	// The version, such as `2025-06`. Its DataVolume is `<name>-<version>`. One that exists is never filled again,
	// so naming an older one rolls the image back.
	//
	// Without it, each run with `vm` publishes a new version, named by the time. `snapshot` and `cdi_source` get a
	// version that changes only when they do, or when the snapshot or PVC that they name is replaced by another of that name.
	Version string `option:"version"`
	// Deletes data: once the version is published, delete all but the newest this many of the filled versions that this
	// module made. The published one stays, and so does one that something uses or is cloning.
	KeepLast *int `option:"keep_last"`

	disks.PVCOptions
}

// Result is what became of an image. It is meaningful after a failure too.
type Result struct {
	// The DataSource. Empty until a version has been published.
	DataSource object.Object `json:"result"`
	// The version's DataVolume.
	DataVolume object.Object `json:"data_volume"`
	// The version.
	Version string `json:"version"`
	// Whether the DataSource points at this version.
	Published bool `json:"published"`
	// The DataVolumes of the versions that `keep_last` deleted.
	Pruned []string `json:"pruned"`
	task.Timing
}

// job is the state of one Publish.
type job struct {
	*task.Task
	Request
	// wanted has a source once that is known. With vm or snapshot, that takes a look at the cluster.
	wanted     disks.Request
	dataSource object.Object
	disk       *volume.Manager
	// earlier are the versions as they were before this one was filled, newest first.
	earlier []object.Object
	pruned  []string
}

// Publish fills a version of an image, points the image at it, and prunes older ones.
func Publish(ctx context.Context, t *task.Task, request Request) (Result, error) {
	j := &job{Task: t, Request: request, pruned: []string{}, disk: volume.NewManager(t, request.Namespace, "")}
	err := j.run(ctx)
	return Result{
		DataSource: t.Redactor.Object(j.dataSource), DataVolume: t.Redactor.Object(j.disk.Volume.DataVolume), Version: j.Version,
		Published: j.Version != "" && j.isTarget(j.dataSource.Map("spec")), Pruned: j.pruned, Timing: t.Timing(),
	}, err
}

func (j *job) run(ctx context.Context) (err error) {
	if err := j.readOptions(); err != nil {
		return err
	}
	if j.dataSource, err = j.Lasting(ctx, j.ref()); err != nil {
		return err
	}
	if err := j.refuseCron(j.dataSource); err != nil {
		return err
	}
	timed := j.Version == "" && j.VM != ""
	if err := j.settleVersion(ctx); err != nil {
		return err
	}
	if err := j.fill(ctx); err != nil {
		return err
	}
	if wouldWait := j.CheckMode && j.Waiting.Wait; !j.disk.Filled() && !wouldWait {
		again := "another run of the task"
		if timed {
			again = "a run of the task with version: " + j.Version
		}
		j.Warnf("%s does not point at %s yet, because that is still being filled; %s publishes it", j.ref(), j.diskRef().Name, again)
		return nil
	}
	if err := j.point(ctx); err != nil || j.KeepLast == nil {
		return err
	}
	return j.prune(ctx)
}

func (j *job) ref() object.Ref { return virt.DataSources.Named(j.Namespace, j.Name) }

func (j *job) diskRef() object.Ref { return virt.DataVolumes.Named(j.Namespace, j.Name+"-"+j.Version) }

// readOptions finds every fault that needs no request.
func (j *job) readOptions() (err error) {
	if j.KeepLast != nil && *j.KeepLast < 1 {
		return fmt.Errorf("keep_last must be 1 or more, got %d", *j.KeepLast)
	}
	if j.Version != "" {
		if err := virt.CheckName(j.diskRef()); err != nil {
			return fmt.Errorf("version: %w", err)
		}
	}
	var typer schema.Typer
	// No VM is going to start on an image, so it would never be filled on a class that binds on first use.
	j.wanted.BindImmediately = true
	if j.wanted.PVC, err = j.PVC(&typer); err == nil && j.origin() == "" {
		j.wanted.Source, err = disks.ParseSource(j.CDISource, j.Namespace, &typer)
	}
	for _, warning := range typer.Warnings() {
		j.Warn(warning)
	}
	if err == nil && j.wanted.Source != nil && j.wanted.Source.Kind == "upload" {
		err = errors.New("cdi_source.upload would never be filled; upload to a PVC with kubevirt_cdi_upload, and give that as cdi_source.pvc")
	}
	return cmp.Or(typer.Err(), err)
}

func (j *job) refuseCron(dataSource object.Object) error {
	if cron := dataSource.Label(cronLabel); cron != "" {
		return fmt.Errorf("%s is managed by the DataImportCron %s, which would undo any change; publish under another name", j.ref(), cron)
	}
	return nil
}

// fill provides the version's DataVolume. One that is filled needs its source no more.
func (j *job) fill(ctx context.Context) error {
	j.disk = volume.NewManager(j.Task, j.Namespace, j.diskRef().Name)
	if err := j.disk.Read(ctx, volume.DataVolumeRequired); err != nil {
		return err
	}
	found := j.disk.Volume
	stored := found.DataVolume
	isNew := stored.Deleting() || stored == nil && (found.PVC == nil || found.PVC.Deleting() || found.Abandoned())
	switch {
	case isNew:
	case stored.Annotation(versionOf) != j.Name:
		return fmt.Errorf("%s exists, and is no version of the image %s; give another version", found.Title(), j.Name)
	case !j.sameOrigin(stored):
		return fmt.Errorf("%s was made from %s, not from %s; give another version",
			j.diskRef(), cmp.Or(stored.Annotation(snapshots.ClonedFrom), "cdi_source"), cmp.Or(j.origin(), "cdi_source"))
	}
	if !j.disk.Filled() {
		if err := j.findSource(ctx); err != nil {
			return j.WouldCreate(fmt.Errorf("cannot publish %s: %w", j.ref(), err), j.diskRef(), j.ref())
		}
	} else if j.origin() != "" {
		j.wanted.Source = found.StoredSource()
	}
	if isNew {
		j.mark()
	}
	_, err := j.disk.Provide(ctx, j.wanted)
	return err
}

// mark gives a new version the annotations by which later tasks know it.
func (j *job) mark() {
	marks := snapshots.Marked(time.Now()).Map("metadata", "annotations")
	marks[versionOf], marks[madeWith] = j.Name, digest(j.wanted.PVC)
	if j.origin() != "" {
		marks[snapshots.ClonedFrom] = j.origin()
	}
	for key, value := range marks {
		j.wanted.PVC.Set(value, "metadata", "annotations", key)
	}
}

// isTarget reports whether the spec or status of a DataSource names this version.
func (j *job) isTarget(part object.Object) bool {
	pvc := part.Map("source", "pvc")
	return pvc.String("name") == j.diskRef().Name && cmp.Or(pvc.String("namespace"), j.Namespace) == j.Namespace
}

func (j *job) point(ctx context.Context) error {
	outcome, err := j.Apply(ctx, apply.Goal{Ref: j.ref(), Known: &j.dataSource, Plan: func(stored object.Object) (*object.Write, error) {
		wanted := object.Merge(j.ref().Stub(), stored)
		wanted.Set(object.Object{"pvc": object.Object{"namespace": j.Namespace, "name": j.diskRef().Name}}, "spec", "source")
		if stored == nil {
			return object.Create(wanted), nil
		}
		return object.Update(stored, wanted), j.refuseCron(stored)
	}})
	if j.dataSource = outcome.Object; err != nil || !j.Waits() {
		return err
	}
	j.dataSource, err = j.Until(ctx, j.ref(), j.dataSource, "be ready", j.judge)
	return err
}

func (j *job) judge(dataSource object.Object) verdict.Verdict {
	switch ready := dataSource.Condition("Ready"); {
	case dataSource == nil:
		return verdict.Failedf("it has been deleted")
	case !j.isTarget(dataSource.Map("spec")):
		return verdict.Failedf("something else has pointed it away from %s", j.diskRef().Name)
	// Until then the condition is about the version before.
	case !j.isTarget(dataSource.Map("status")):
		return verdict.Pendingf("CDI has not seen the new version yet")
	case !ready.True():
		return verdict.Pendingf("it is not ready%s", phrase.InBrackets(ready.Cause()))
	default:
		return verdict.Donef("it is ready")
	}
}
