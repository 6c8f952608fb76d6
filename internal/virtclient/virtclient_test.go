package virtclient

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/client/clienttest"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

func TestAMissingAPINamesWhatToInstall(t *testing.T) {
	t.Parallel()
	server := clienttest.Serve(t, clienttest.Text(404, "text/plain", "404 page not found\n"))
	api, err := Connect(silent{}, config.Options{Host: server.URL, APIKey: "token"})
	require.NoError(t, err)

	for kind, advice := range map[object.Resource]string{
		virt.VMs:         "does not serve that kind in kubevirt.io/v1; check that KubeVirt is installed",
		virt.DataVolumes: "check that CDI (the Containerized Data Importer) is installed",
		virt.Clones:      "is 1.5 or newer; older ones have v1alpha1",
		virt.Clones.At("clone.kubevirt.io/v1alpha1"): "has this API version",
	} {
		_, err = api.Get(t.Context(), kind.Named("ns", "web"))
		assert.ErrorContains(t, err, advice)
	}
}

type silent struct{}

func (silent) Warn(string)    {}
func (silent) Mask(...string) {}
