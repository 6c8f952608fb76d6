package export

import (
	"context"
	"encoding/base64"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/exports"
)

// server is an export that is ready.
type server struct {
	pod   object.Object
	token string
}

// create makes the export, or takes over the one that a killed run has left. It is a means, and no change.
func (j *job) create(ctx context.Context) error {
	unrecorded := *j.Task
	unrecorded.Changes = &apply.ChangeSet{}
	export, err := unrecorded.Lasting(ctx, j.ref)
	if client.IsAPIMissing(err) {
		j.ref.APIVersion = exports.OlderVersion
		export, err = unrecorded.Lasting(ctx, j.ref)
	}
	if export == nil && err == nil {
		export, err = unrecorded.Create(ctx, j.ref, exports.Of(j.source.ref))
	}
	if export != nil {
		j.export = export
	}
	return err
}

func (j *job) serve(ctx context.Context) (served server, err error) {
	if err := j.create(ctx); err != nil {
		return served, err
	}
	// Each server gets the whole wait_timeout: the transfer before it was no waiting.
	if j.export, err = j.Within(j.Waiting).Until(ctx, j.ref, j.export, "be ready", exports.Judge); err != nil {
		return served, err
	}
	secret, err := j.Require(ctx, object.Secrets.Named(j.ref.Namespace, j.export.String("status", "tokenSecretRef")))
	if err != nil {
		return served, err
	}
	token, _ := base64.StdEncoding.DecodeString(secret.String("data", "token")) // The API server has checked it.
	served.token = string(token)
	served.pod, err = j.serverPod(ctx)
	return served, err
}

func (j *job) serverPod(ctx context.Context) (object.Object, error) {
	pods, err := j.Client.Find(ctx, exports.Servers(j.ref.Namespace))
	pod := exports.Server(j.export, pods)
	if pod == nil && err == nil {
		err = passingError{errors.New("the export's pod has gone")}
	}
	return pod, err
}

// remove deletes the export, also after an interruption, and reports whether none is left.
func (j *job) remove(ctx context.Context) bool {
	if j.export == nil {
		// A failure this early has not looked for one that an earlier run has left.
		return false
	}
	if ctx.Err() != nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
	}
	// The export then outlasts its pod, its token and a snapshot's restored PVCs.
	options := metav1.NewPreconditionDeleteOptions(j.export.UID())
	options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	_, err := j.Client.Delete(ctx, j.ref, *options)
	if err != nil && !client.IsNotFound(err) && !client.IsConflict(err) {
		j.Warnf("%v; it serves the disk to holders of its token until it expires, after a day", err)
		return false
	}
	return true
}

// awaitRemoval keeps the next task from finding the disk held by the export's pod.
func (j *job) awaitRemoval(ctx context.Context) {
	if !j.Waits() || ctx.Err() != nil {
		return
	}
	if err := j.Within(j.Waiting).UntilGone(ctx, j.ref, j.export); err != nil {
		j.Warn(err.Error())
	}
}
