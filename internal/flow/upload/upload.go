// Package upload streams a local disk image into a volume through CDI's upload proxy.
package upload

import (
	"context"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/schema"
)

// Options say which image goes into which volume, and by which way.
type Options struct {
	// Name of the PVC to fill.
	Name string `option:"name,required" aliases:"pvc_name"`
	// Namespace of the PVC.
	Namespace string `option:"namespace,required" aliases:"pvc_namespace"`
	// The image, on the host where the task runs. An empty file or an HTML page is refused.
	Path string `option:"path,required,path"`
	// The digest that the file must have, such as `sha256:9f86...`. It is verified before anything is created or sent.
	Checksum string `option:"checksum"`
	// What the file is: a disk image (`kubevirt`, the default for a new volume), or a tar `archive` to unpack.
	ContentType string `option:"content_type" choices:"kubevirt,archive"`

	Proxy ProxyOptions `option:",group"`
	disks.PVCOptions
}

// Secrets hides credentials in the addresses, which are refused.
func (o *Options) Secrets() []string {
	host := o.Proxy.Host
	if !strings.Contains(host, "://") {
		host = "https://" + host
	}
	return redact.Credentials([]any{host, o.Path})
}

// Result is what became of an upload. It is meaningful after a failure too.
type Result struct {
	volume.Result
	// The size of the file if this task delivered it, else 0.
	BytesSent int64 `json:"bytes_sent"`
	// How many times the file was offered to the upload proxy.
	Attempts int `json:"attempts"`
	// Whole seconds that the task took, the transfer included.
	Duration int `json:"duration"`
}

// job is the state of one Run.
type job struct {
	*volume.Manager
	opts     Options
	out      *Result
	request  disks.Request
	checksum *Checksum
}

// Run sends the image, unless the volume is filled already.
func Run(ctx context.Context, t *task.Task, opts Options, out *Result) error {
	j := &job{Manager: volume.NewManager(t, opts.Namespace, opts.Name), opts: opts, out: out}
	defer func() {
		j.Report(&out.Result)
		out.Duration = t.Waiter.Seconds()
	}()

	if err := j.readOptions(); err != nil {
		return err
	}
	if err := j.Read(ctx, volume.DataVolumeOptional); err != nil {
		return err
	}
	if j.Filled() {
		return j.keep(ctx)
	}
	return j.fill(ctx)
}

func (j *job) readOptions() (err error) {
	if j.opts.Checksum != "" {
		if j.checksum, err = ParseChecksum(j.opts.Checksum); err != nil {
			return err
		}
	}
	// No consumer will come for an empty volume, so one on a late-binding class is bound now.
	j.request = disks.Request{Source: disks.UploadSource(j.opts.ContentType), BindImmediately: true}
	var typer schema.Typer
	if j.request.PVC, err = j.opts.PVC(&typer); err != nil {
		return err
	}
	for _, warning := range typer.Warnings() {
		j.Warn(warning)
	}
	return typer.Err()
}

// keep serves a volume that is filled. It needs neither the file nor the proxy.
func (j *job) keep(ctx context.Context) error {
	if err := j.Ensure(ctx, j.request); err != nil {
		return err
	}
	if j.Waits() {
		if _, err := j.Await(ctx, j.Waiter, j.request, j.NewJudge()); err != nil {
			return err
		}
	}
	j.out.Msg = fmt.Sprintf("%s is already populated, so %s was not sent", j.Ref(), j.opts.Path)
	return nil
}

// fill checks everything that it can before it creates the volume.
func (j *job) fill(ctx context.Context) error {
	image, err := OpenImage(j.opts.Path)
	if err != nil {
		return err
	}
	defer image.Close()
	proxy, err := FindProxy(ctx, j.Client, j.opts.Proxy)
	if err != nil {
		return err
	}
	if j.checksum != nil {
		if err := j.checksum.Verify(ctx, image, j.Progress); err != nil {
			return err
		}
	}

	// Reading the file is no waiting.
	j.Task = j.Within(j.Waiting)
	if err := j.Ensure(ctx, j.request); err != nil {
		return err
	}
	if !j.CheckMode {
		sending := &transfer{job: j, image: image, proxy: proxy}
		judged, err := sending.run(ctx)
		if err != nil {
			return err
		}
		j.out.Msg = j.Describe(judged)
		if !sending.delivered {
			j.Warnf("%s was filled by another upload meanwhile, so %s was not sent", j.Ref(), image.Path)
			return nil
		}
		j.out.BytesSent = image.Size
	}
	j.Record("data of "+j.Ref().String(), nil, object.Object{"path": image.Path, "bytes": image.Size})
	return nil
}
