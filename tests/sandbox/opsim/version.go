package opsim

import (
	"fmt"
	"net/http"
	"strings"

	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// serveVersion goes by the caller's namespace, since the request names none.
func (s *simulator) serveVersion(w http.ResponseWriter, r *http.Request) {
	namespace := "kubevirt"
	if account, isAccount := strings.CutPrefix(r.Header.Get("X-Remote-User"), "system:serviceaccount:"); isAccount {
		namespace, _, _ = strings.Cut(account, ":")
	}
	settings, err := virt.ReadSettings(r.Context(), s.Host, namespace)
	if err != nil {
		host.WriteError(w, err)
		return
	}
	host.WriteJSON(w, http.StatusOK, map[string]string{"gitVersion": fmt.Sprintf("v1.%d.0", settings.Minor)})
}
