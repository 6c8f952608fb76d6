// Package e2e tests the built executable and the installed collection against a running sandbox: see `make e2e`.
package e2e

import (
	"fmt"
	"os"
	"testing"

	"virtgo.kubevirt/tests/harness"
)

func TestMain(m *testing.M) {
	if err := harness.Ready(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}
