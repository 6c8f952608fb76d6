package ansible

import (
	"cmp"
	"os"
	"os/user"
	"strings"
)

// ExpandPath expands a path as an option of type path is: first $VAR and
// ${VAR}, then a leading ~ or ~user. What is unknown stays as it is.
func ExpandPath(path string) string {
	return expandHome(expandVariables(path))
}

// expandVariables differs from os.ExpandEnv in keeping unknown variables.
func expandVariables(rest string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(rest, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		length := 0
		for length < len(after) && isWordByte(after[length]) {
			length++
		}
		name := after[:length]
		if strings.HasPrefix(after, "{") {
			if end := strings.IndexByte(after, '}'); end > 0 {
				name, length = after[1:end], end+1
			}
		}
		value, set := os.LookupEnv(name)
		if !set {
			value = "$" + after[:length]
		}
		out.WriteString(value)
		rest = after[length:]
	}
}

func expandHome(path string) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	name, _, _ := strings.Cut(path[1:], "/")
	home, known := homeOf(name)
	if !known {
		return path
	}
	return cmp.Or(strings.TrimRight(home, "/")+path[1+len(name):], "/")
}

func homeOf(name string) (string, bool) {
	lookup := func() (*user.User, error) { return user.Lookup(name) }
	if name == "" {
		if home, set := os.LookupEnv("HOME"); set {
			return home, true
		}
		lookup = user.Current
	}
	account, err := lookup()
	if err != nil {
		return "", false
	}
	return account.HomeDir, true
}
