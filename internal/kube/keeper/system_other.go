//go:build !linux && !darwin

package keeper

import (
	"errors"
	"os"
	"path/filepath"
)

// No keeper starts here, since we can tell neither who calls it nor when the playbook ends.

func socketPath(folder *os.File, name string) string { return filepath.Join(folder.Name(), name) }

func peerOf(int) (uid int, err error) { return 0, errors.ErrUnsupported }

func birthOf(int) (birth string, alive bool) { return "", false }

func forbidDumps() {}
