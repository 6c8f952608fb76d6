// Package kubevirt_cdi_upload sends a local disk image into a volume.
//
// It streams the file through CDI's upload proxy, and creates the volume first if that is missing and `size` is given.
// CDI converts raw, ISO, qcow2, VMDK, VDI, VHD and VHDX images, also when compressed with gzip, xz or zstd.
// It takes the options of `community.kubevirt.kubevirt_cdi_upload`.
//
// A volume that is already filled is no change, whatever the file holds now, and one that was not made for an upload is
// never written to. A transfer that fails is tried again from its start.
//
// The task always waits for the upload server; `wait` decides whether it also waits for the conversion. `wait_timeout`
// does not count the transfer, which fails only when nothing has moved for `stuck_timeout`. When the proxy refuses, the
// result has `req_method`, `req_url`, `req_reason` and `req_status_code`.
package kubevirt_cdi_upload

import (
	"context"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/schema"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/upload"
	"virtgo.kubevirt/internal/view"
	"virtgo.kubevirt/internal/wait"
)

type options struct {
	// Name of the claim to fill.
	Name string `option:"name,required" aliases:"pvc_name"`
	// Namespace of the claim.
	Namespace string `option:"namespace,required" aliases:"pvc_namespace"`
	// The image, on the host where the task runs. An empty file or an HTML page is refused.
	Path string `option:"path,required,path"`
	// The digest that the file must have, such as `sha256:9f86...`. It is verified before anything is created or sent.
	Checksum string `option:"checksum"`
	// What the file is: a disk image (`kubevirt`, the default for a new volume), or a tar `archive` to unpack.
	ContentType string `option:"content_type" choices:"kubevirt,archive"`

	Proxy upload.ProxyOptions `option:",group"`
	storage.ClaimOptions
	// Accepted from community.kubevirt, with no effect: updates always merge.
	MergeType []string `option:"merge_type" choices:"json,merge,strategic-merge"`

	Waits  wait.Options       `option:",group"`
	Output view.Options       `option:",group"`
	Access connection.Options `option:",group"`
}

// Secrets hides credentials in the addresses, which are refused.
func (o *options) Secrets() []string {
	host := o.Proxy.Host
	if !strings.Contains(host, "://") {
		host = "https://" + host
	}
	return storage.Credentials([]any{host, o.Path})
}

type result struct {
	storage.Result
	// The size of the file if this task delivered it, else 0.
	BytesSent int64 `json:"bytes_sent"`
	// How many times the file was offered to the upload proxy.
	Attempts int `json:"attempts"`
	// Whole seconds that the task took, the transfer included.
	Duration int `json:"duration"`
}

// Module declares kubevirt_cdi_upload.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_cdi_upload", Defaults: map[string]any{"wait": true, "wait_timeout": 600}}, run)
}

// job is one run of the module.
type job struct {
	task     *ansible.Task
	opts     *options
	out      *result
	writer   *converge.Writer
	volume   *storage.Manager
	waiter   *wait.Waiter
	request  storage.Request
	checksum *upload.Checksum
}

func run(ctx context.Context, task *ansible.Task, opts *options, out *result) error {
	writer, err := converge.Open(task, opts.Access, opts.Output)
	if err != nil {
		return err
	}
	j := &job{
		task: task, opts: opts, out: out, writer: writer, waiter: wait.Start(opts.Waits, task.Progress),
		volume: storage.NewManager(task, writer, opts.Waits, opts.Namespace, opts.Name),
	}
	defer func() {
		j.volume.Report(&out.Result)
		out.Duration = j.waiter.Seconds()
	}()
	if err := j.readOptions(); err != nil {
		return err
	}
	if err := j.volume.Read(ctx, storage.DataVolumeOptional); err != nil {
		return err
	}
	if j.volume.Filled() {
		return j.keep(ctx)
	}
	return j.fill(ctx)
}

func (j *job) readOptions() (err error) {
	if err := j.opts.Waits.Settle(j.task.Given); err != nil {
		return err
	}
	if j.opts.Checksum != "" {
		if j.checksum, err = upload.ParseChecksum(j.opts.Checksum); err != nil {
			return err
		}
	}
	// No consumer will come for an empty volume, so one on a late-binding class is bound now.
	j.request = storage.Request{Source: storage.UploadSource(j.opts.ContentType), BindImmediately: true}
	var typer schema.Typer
	if j.request.Claim, err = j.opts.Claim(&typer); err != nil {
		return err
	}
	for _, warning := range typer.Warnings() {
		j.task.Warn(warning)
	}
	return typer.Err()
}

// keep serves a volume that is filled. It needs neither the file nor the proxy.
func (j *job) keep(ctx context.Context) error {
	if err := j.volume.Ensure(ctx, j.waiter, j.request); err != nil {
		return err
	}
	if j.opts.Waits.Wait && !j.task.CheckMode {
		if _, err := j.volume.Await(ctx, j.waiter, j.request, j.volume.NewJudge()); err != nil {
			return err
		}
	}
	j.out.Msg = fmt.Sprintf("%s is already populated, so %s was not sent", j.volume.Ref(), j.opts.Path)
	return nil
}

// fill checks everything that it can before it creates the volume.
func (j *job) fill(ctx context.Context) error {
	image, err := upload.OpenImage(j.opts.Path)
	if err != nil {
		return err
	}
	defer image.Close()
	proxy, err := upload.FindProxy(ctx, j.writer.Client, j.opts.Proxy)
	if err != nil {
		return err
	}
	if j.checksum != nil {
		if err := j.checksum.Verify(ctx, image, j.progress); err != nil {
			return err
		}
	}
	if err := j.volume.Ensure(ctx, wait.Start(j.opts.Waits, j.task.Progress), j.request); err != nil {
		return err
	}

	transfer := &upload.Upload{
		Task: j.task, Client: j.writer.Client, Volume: j.volume, Request: j.request, Waits: j.opts.Waits, Image: image, Proxy: proxy,
	}
	if !j.task.CheckMode {
		verdict, err := transfer.Run(ctx)
		if j.out.Attempts = transfer.Attempts; err != nil {
			return err
		}
		j.out.Msg = j.volume.Describe(verdict)
		if !transfer.Delivered {
			j.task.Warn(fmt.Sprintf("%s was filled by another upload meanwhile, so %s was not sent", j.volume.Ref(), image.Path))
			return nil
		}
		j.out.BytesSent = image.Size
	}
	j.writer.Record("data of "+j.volume.Ref().String(), nil, object.Object{"path": image.Path, "bytes": image.Size})
	return nil
}

func (j *job) progress(line string) {
	if j.opts.Waits.Progress {
		j.task.Progress(line)
	}
}
