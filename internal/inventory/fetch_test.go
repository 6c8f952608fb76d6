package inventory

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/client/clienttest"
)

// fetchFrom answers each path and query with its JSON, and any other with 403.
func fetchFrom(t *testing.T, file string, answers map[string]string) (*snapshot, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer, allowed := answers[r.URL.Path+r.URL.Query().Get("continue")]
		if !allowed {
			w.WriteHeader(http.StatusForbidden)
			answer = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403}`
		}
		fmt.Fprint(w, answer)
	}))
	defer server.Close()
	c, _ := configOf(t, file)
	return fetch(t.Context(), clienttest.Connect(t, server.URL, time.Minute), c)
}

func TestOpenShiftGivesProjectsAndTheBaseDomain(t *testing.T) {
	const (
		shop = "/apis/kubevirt.io/v1/namespaces/shop/"
		item = `{"metadata": {"name": %q, "namespace": "shop", "uid": "1"}, "spec": {"userData": "x"}, "status": {}}`
	)
	s, err := fetchFrom(t, `append_base_domain: true`, map[string]string{
		"/apis/project.openshift.io/v1/projects":     `{"kind": "ProjectList", "items": [{"metadata": {"name": "shop"}}, {"metadata": {"name": "closed"}}]}`,
		"/apis/config.openshift.io/v1/dnses/cluster": `{"kind": "DNS", "spec": {"baseDomain": "example.com"}}`,

		shop + "virtualmachines":         fmt.Sprintf(`{"kind": "VirtualMachineList", "metadata": {"continue": "#2"}, "items": [`+item+`]}`, "a"),
		shop + "virtualmachines#2":       fmt.Sprintf(`{"kind": "VirtualMachineList", "items": [`+item+`, {"metadata": {"name": "new"}}]}`, "b"),
		shop + "virtualmachineinstances": fmt.Sprintf(`{"kind": "VirtualMachineInstanceList", "items": [`+item+`]}`, "a"),
	})
	require.NoError(t, err)
	assert.Equal(t, "example.com", s.BaseDomain)
	require.Len(t, s.VMs, 2)
	assert.Equal(t, "b", s.VMs[1].Metadata.Name)
	require.Len(t, s.Warnings, 2)
	assert.Contains(t, s.Warnings[0], "VMs and VMIs may not be listed (403 Forbidden) in closed, so")
	assert.Contains(t, s.Warnings[1], "Services may not be listed (403 Forbidden) in shop, so")
}

func TestAnAnswerThatIsNoListIsNoEmptyInventory(t *testing.T) {
	_, err := fetchFrom(t, `use_service: false`, map[string]string{
		"/apis/kubevirt.io/v1/virtualmachines":         `{"login": "required"}`,
		"/apis/kubevirt.io/v1/virtualmachineinstances": `{"kind": "VirtualMachineInstanceList", "items": []}`,
	})
	assert.ErrorContains(t, err, "not Kubernetes JSON")
}
