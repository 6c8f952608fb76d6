// Package export downloads a disk through a VirtualMachineExport.
package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/exports"
)

// Options say which disk goes into which file.
type Options struct {
	// Namespace of the VM, snapshot or PVC.
	Namespace string `option:"namespace,required"`
	// Download a disk of this VM, which has to be stopped.
	VM string `option:"vm"`
	// Download a disk of this VirtualMachineSnapshot. Its VM may be running.
	Snapshot string `option:"snapshot"`
	// Download this PVC or DataVolume, which no pod may be using.
	PVC string `option:"pvc"`
	// Which volume of the VM or the snapshot, by its name in the VM. It is needed if several are on PVCs.
	Volume string `option:"volume"`
	// The file to write, on the host where the task runs. Its folder has to exist. Only its owner can read a new file.
	Dest string `option:"dest,required,path"`
	// `raw` is written as a sparse file, and resumes if it is cut. `gzip` sends less, but starts again if it is cut.
	Format exports.Format `option:"format" default:"raw" choices:"raw,gzip"`
	// Overwrite an existing `dest`: download the disk again, and replace the file if it differs. Check mode then always reports a change.
	Force bool `option:"force" default:"false"`
}

// Rules asks for one source.
func (*Options) Rules() ansible.Rules {
	sources := []string{"vm", "snapshot", "pvc"}
	return ansible.Rules{MutuallyExclusive: [][]string{sources, {"pvc", "volume"}}, RequiredOneOf: [][]string{sources}}
}

// Result is what became of a download. It is meaningful after a failure too.
type Result struct {
	// The file's absolute path.
	Dest string `json:"dest"`
	// The file's size in bytes. Returned if it exists.
	Size *int64 `json:"size,omitzero"`
	// How many bytes this task received, over all its attempts.
	BytesReceived int64 `json:"bytes_received"`
	// How many times the disk was asked for.
	Attempts int `json:"attempts"`
	// The way that the data took: `external`, through KubeVirt's export proxy, or `port_forward`, through the API server. Returned after a download.
	Route Route `json:"route,omitzero"`
	// Whole seconds that the task took, the transfer included.
	Duration int `json:"duration"`
	// Why nothing was changed.
	Msg string `json:"msg,omitzero"`
}

// job is the state of one Run.
type job struct {
	*task.Task
	opts   Options
	out    *Result
	source source
	// ref names the export, and export is its last state. It is nil until the task has one.
	ref    object.Ref
	export object.Object
	file   *partial
	// externalFailures counts the requests to the external link that failed before any had worked.
	externalFailures int
}

// Run downloads the disk, unless the file exists.
func Run(ctx context.Context, t *task.Task, opts Options, out *Result) (err error) {
	defer func() { out.Duration = t.Waiter.Seconds() }()
	if out.Dest, err = filepath.Abs(opts.Dest); err != nil {
		return err
	}
	if out.Size, err = sizeOf(out.Dest); err != nil {
		return err
	}
	if out.Size != nil && !opts.Force {
		out.Msg = out.Dest + " exists; force: true downloads it again"
		return nil
	}

	j := &job{Task: t, opts: opts, out: out}
	if err := j.findSource(ctx); err != nil {
		return err
	}
	if !t.CheckMode {
		return j.save(ctx)
	}
	if err = j.create(ctx); err == nil {
		j.record()
	}
	return err
}

// sizeOf is nil for a file that does not exist.
func sizeOf(dest string) (*int64, error) {
	switch file, err := os.Stat(dest); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil //nolint:nilnil // no file, no size
	case err != nil:
		return nil, fmt.Errorf("dest: %w", err)
	case !file.Mode().IsRegular():
		return nil, fmt.Errorf("dest: %s is a folder or a device; give the path of a file", dest)
	default:
		return new(file.Size()), nil
	}
}

// save removes the export before it renames the file, since no later task would look for the export once dest exists.
func (j *job) save(ctx context.Context) (err error) {
	if j.file, err = openPartial(j.out.Dest); err != nil {
		return err
	}
	defer j.file.Close()
	err = j.download(ctx)
	removed := j.remove(ctx)
	if err == nil {
		err = j.commit()
	} else {
		err = j.abandon(err, j.source.frozen || !removed)
	}
	if removed {
		j.awaitRemoval(ctx)
	}
	return err
}

func (j *job) commit() error {
	replaced, err := j.file.commit()
	switch {
	case err != nil:
		j.file.discard()
		return fmt.Errorf("cannot write %s: %w", j.out.Dest, err)
	case replaced:
		j.record()
	default:
		j.out.Msg = j.out.Dest + " has the same content"
	}
	j.out.Size = new(j.file.size)
	return nil
}

// abandon keeps what has arrived only if the next run can be sure to get the rest of the same bytes.
func (j *job) abandon(cause error, resumable bool) error {
	if !resumable || j.opts.Format != exports.Raw || j.file.size == 0 || j.file.checkpoint() != nil {
		j.file.discard()
		return cause
	}
	return fmt.Errorf("%w; %s are kept in %s for the next run", cause, mebibytes(j.file.size), j.file.Name())
}

func (j *job) record() {
	var before object.Object
	if j.out.Size != nil {
		before = object.Object{"source": "an earlier file"}
	}
	j.Record(j.out.Dest, before, object.Object{"source": j.source.ref.String(), "format": string(j.opts.Format)})
}

func mebibytes(count int64) string { return fmt.Sprintf("%d MiB", count>>20) }
