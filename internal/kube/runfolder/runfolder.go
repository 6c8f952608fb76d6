// Package runfolder is the place for the state of one playbook run, inside the folder that Ansible makes for the run.
package runfolder

import (
	"os"
	"path/filepath"
	"syscall"
)

// In returns our folder inside Ansible's, and makes it if need be. It returns "" if there
// is none that only this user can enter, and the task then does without.
func In(ansibles string) string {
	if !filepath.IsAbs(ansibles) || !isPrivate(ansibles) {
		return ""
	}
	ours := filepath.Join(ansibles, "virtgo")
	_ = os.Mkdir(ours, 0o700) // Most tasks find it there.
	if !isPrivate(ours) {
		return ""
	}
	return ours
}

func isPrivate(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
