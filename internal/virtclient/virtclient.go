// Package virtclient connects to a cluster that has KubeVirt, and sends the requests to KubeVirt's and CDI's subresources.
package virtclient

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	kubevirtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/keeper"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// subresources is the aggregated API that serves KubeVirt's actions and guest reports.
const subresources = "subresources.kubevirt.io/v1"

// Reporter takes what a connection has to tell the user.
type Reporter interface {
	Warn(message string)
	Mask(secrets ...string)
}

// Connect resolves the connection options and registers their secrets for masking. It sends no request.
func Connect(reporter Reporter, opts config.Options) (*client.Client, error) {
	return ConnectThrough(nil, reporter, opts)
}

// ConnectThrough is Connect for a task of a playbook, whose keeper may be nil.
func ConnectThrough(kept *keeper.Keeper, reporter Reporter, opts config.Options) (*client.Client, error) {
	var memory config.Memory
	if kept != nil {
		memory = kept
	}
	resolved, err := config.Resolve(opts, memory)
	if err != nil {
		return nil, err
	}
	reporter.Mask(resolved.Secrets...)
	for _, warning := range resolved.Warnings {
		reporter.Warn(warning)
	}
	return client.New(resolved, kept, client.Extensions{Kinds: virt.Kinds(), Advice: virt.AdviceOnMissingAPIs()}, reporter.Warn)
}

// Client sends requests to subresources.
type Client struct{ api *client.Client }

// On returns the client for the subresources of a connection.
func On(api *client.Client) Client { return Client{api} }

// Read returns a subresource of a VM or VMI, such as guestosinfo, with every field that the cluster's version has.
func (c Client) Read(ctx context.Context, ref object.Ref, subresource string) (object.Object, error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	call := client.Call{Step: "read the " + subresource + " of " + ref.String(), APIVersion: subresources}
	return c.api.ReadJSON(ctx, call, below(ref, subresource))
}

// Version returns KubeVirt's version, or nil if it cannot be told.
func (c Client) Version(ctx context.Context) (*version.Version, error) {
	call := client.Call{Step: "read KubeVirt's version", APIVersion: subresources}
	answer, err := c.api.ReadJSON(ctx, call, object.APIPath(subresources)+"/version")
	if err != nil && !client.IsForbidden(err) {
		return nil, err
	}
	running, _ := version.ParseGeneric(answer.String("gitVersion"))
	return running, nil
}

// UploadToken asks CDI for the permission to upload into a PVC. A token lasts five minutes.
func (c Client) UploadToken(ctx context.Context, pvc object.Ref) (string, error) {
	requests := object.Resource{APIVersion: "upload.cdi.kubevirt.io/v1beta1", Kind: "UploadTokenRequest", Plural: "uploadtokenrequests"}
	ref := requests.Named(pvc.Namespace, pvc.Name)
	body := ref.Stub()
	body.Set(pvc.Name, "spec", "pvcName")
	reply, err := c.api.Create(ctx, ref, body, object.WriteOptions{})
	token := reply.Object.String("status", "token")
	if err == nil && token == "" {
		err = errors.New("CDI answered the request for an upload token without one")
	}
	return token, err
}

// act sends an action through KubeVirt's own client.
func (c Client) act(ctx context.Context, call client.Call, send func(context.Context, *kubevirtclient.KubevirtV1Client) error) (client.Receipt, error) {
	typed, err := kubevirtclient.NewForConfigAndClient(c.api.Transport())
	if err != nil {
		return client.Receipt{}, fmt.Errorf("cannot set up the KubeVirt client: %w", err)
	}
	call.APIVersion, call.Changes = subresources, true
	return c.api.Do(ctx, call, func(ctx context.Context) error { return send(ctx, typed) })
}
