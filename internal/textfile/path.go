package textfile

import (
	"cmp"
	"os"
	"os/user"
	"regexp"
	"strings"
)

// ExpandPath expands a path as Ansible does: first $VAR and ${VAR}, then a leading ~. What is unknown stays as it is.
func ExpandPath(path string) string {
	return ExpandHome(regexp.MustCompile(`\$(\w+|\{[^}]*\})`).ReplaceAllStringFunc(path, func(variable string) string {
		if value, set := os.LookupEnv(strings.Trim(variable[1:], "{}")); set {
			return value
		}
		return variable
	}))
}

// ExpandHome expands a leading ~ or ~user, if that home is known.
func ExpandHome(path string) string {
	first, _, _ := strings.Cut(path, "/")
	if !strings.HasPrefix(first, "~") {
		return path
	}
	home, lookup := os.Getenv("HOME"), user.Current
	if first != "~" {
		home, lookup = "", func() (*user.User, error) { return user.Lookup(first[1:]) }
	}
	if home == "" {
		account, err := lookup()
		if err != nil {
			return path
		}
		home = account.HomeDir
	}
	return cmp.Or(strings.TrimRight(home, "/")+path[len(first):], "/")
}
