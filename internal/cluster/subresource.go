package cluster

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/util/json"

	"virtgo.kubevirt/internal/object"
)

// KubeVirtSubresources is the aggregated API that serves KubeVirt's actions and guest reports.
const KubeVirtSubresources = "subresources.kubevirt.io/v1"

// ReadKubeVirt reads a subresource of a VM or an instance, such as guestosinfo,
// with every field that the cluster's version has.
func (c *Client) ReadKubeVirt(ctx context.Context, ref Ref, subresource string) (object.Object, error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	call := Call{Step: "read the " + subresource + " of " + ref.String(), APIVersion: KubeVirtSubresources}
	path := ref.At(KubeVirtSubresources).Named(ref.Namespace, ref.Name).objectPath() + "/" + subresource

	var answer map[string]any
	_, err := c.Do(ctx, call, func(ctx context.Context) error {
		// KubeVirt answers 406 to application/json alone.
		result := c.request(http.MethodGet, path, nil).SetHeader("Accept", "application/json, */*").Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		if body, _ := result.Raw(); json.Unmarshal(body, &answer) != nil {
			return errNotKubernetes
		}
		return nil
	})
	return answer, err
}
