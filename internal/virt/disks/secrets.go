package disks

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Credentials returns the secret parts of every URL and extra header in value, which is decoded JSON or text.
// Each comes with enough around it that masking it blots out nothing else.
func Credentials(value any) []string {
	var found []string
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			if camelCase(key) == "extraHeaders" || key == annImportPrefix+"extraHeaders" {
				found = append(found, secretHeaders(inner)...)
			}
			found = append(found, Credentials(inner)...)
		}
	case []any:
		for _, item := range v {
			found = append(found, Credentials(item)...)
		}
	case string:
		for word := range strings.FieldsFuncSeq(v, func(r rune) bool { return r == '"' || r == '\n' }) {
			if _, address, isURL := strings.Cut(strings.TrimSpace(word), "://"); isURL {
				found = slices.Concat(found, userInfo(address), secretParameters(address))
			}
		}
	}
	return found
}

// userInfo reads the text itself, because a URL that does not parse is quoted in the refusal.
func userInfo(address string) []string {
	authority, _, _ := strings.Cut(address, "/")
	if !strings.Contains(authority, "@") {
		_, port, hasColon := strings.Cut(authority, ":")
		if _, err := strconv.Atoi(port); !hasColon || err == nil || strings.HasPrefix(authority, "[") {
			return nil
		}
		authority = address // what follows the colon is no port, so it is a password with a slash in it
	}
	credentials := authority[:max(0, strings.LastIndex(authority, "@"))]
	// A lone word is a token if it is long, and otherwise a user's name.
	const shortestToken = 12
	if !strings.Contains(credentials, ":") && len(credentials) < shortestToken {
		return nil
	}
	forms := []string{credentials}
	if parsed, err := url.Parse("//" + credentials + "@host"); err == nil && parsed.User != nil && parsed.User.String() != credentials {
		forms = append(forms, parsed.User.String())
	}
	return forms
}

func secretParameters(address string) []string {
	_, query, _ := strings.Cut(address, "?")
	query, _, _ = strings.Cut(query, " ")
	var found []string
	for parameter := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(parameter, "="); value != "" && soundsSecret(name) {
			found = append(found, parameter)
		}
	}
	return found
}

func secretHeaders(value any) []string {
	headers, _ := value.([]any)
	if joined, isText := value.(string); isText {
		for header := range strings.SplitSeq(joined, ",") {
			headers = append(headers, header)
		}
	}
	var found []string
	for _, entry := range headers {
		header, _ := entry.(string)
		if name, _, isHeader := strings.Cut(header, ":"); isHeader && soundsSecret(name) {
			found = append(found, header)
		}
	}
	return found
}

func soundsSecret(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "sig") || slices.ContainsFunc(
		[]string{"signature", "token", "key", "secret", "pass", "credential", "auth", "cookie"},
		func(word string) bool { return strings.Contains(name, word) })
}
