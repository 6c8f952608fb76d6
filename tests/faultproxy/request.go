package faultproxy

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Besides the methods of HTTP, rules and filters take these. GET does not match a watch.
const (
	// Watch matches watches.
	Watch = "WATCH"
	// Write matches the requests that may change the cluster.
	Write = "WRITE"
	// DryRun matches the writes that the server is asked not to store.
	DryRun = "DRYRUN"
)

// Request is a request as the client sent it.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
	// Faulted tells that a rule took the request.
	Faulted bool
}

func (r Request) String() string {
	return r.Method + " " + (&url.URL{Path: r.Path, RawQuery: r.Query.Encode()}).String()
}

// IsWatch tells a watch from a get or list.
func (r Request) IsWatch() bool {
	return r.Method == http.MethodGet && slices.Contains([]string{"true", "1"}, r.Query.Get("watch"))
}

// IsDryRun is false for KubeVirt's actions, which some versions carry out despite a dry run.
func (r Request) IsDryRun() bool {
	if r.Method == http.MethodGet || strings.HasPrefix(r.Path, "/apis/subresources.kubevirt.io/") {
		return false
	}
	return r.Query.Has("dryRun") || r.Method == http.MethodDelete && strings.Contains(string(r.Body), `"dryRun":["All"]`)
}

// IsWrite tells whether the request may change the cluster. Dry runs and questions sent by POST or PUT do not.
func (r Request) IsWrite() bool {
	isQuestion := strings.HasPrefix(r.Path, "/apis/authorization.k8s.io/") ||
		strings.HasSuffix(r.Path, "/selfsubjectreviews") || strings.HasSuffix(r.Path, "/expand-vm-spec")
	return r.Method != http.MethodGet && r.Method != http.MethodHead && !isQuestion && !r.IsDryRun()
}

func (r Request) matches(method string, path *regexp.Regexp) bool {
	if !path.MatchString(r.Path) {
		return false
	}
	switch method {
	case "":
		return true
	case Watch:
		return r.IsWatch()
	case Write:
		return r.IsWrite()
	case DryRun:
		return r.IsDryRun()
	}
	return r.Method == method && !r.IsWatch()
}

// Requests is a record of requests.
type Requests []Request

// Matching keeps the requests with that method (empty for any) and a path that matches the regular expression.
func (all Requests) Matching(method, path string) Requests {
	pattern := regexp.MustCompile(path)
	return slices.DeleteFunc(slices.Clone(all), func(r Request) bool { return !r.matches(method, pattern) })
}

// Writes keeps the requests that may change the cluster.
func (all Requests) Writes() Requests { return all.Matching(Write, "") }

// Lines returns each request as "METHOD /path?query".
func (all Requests) Lines() []string {
	lines := make([]string, len(all))
	for i, request := range all {
		lines[i] = request.String()
	}
	return lines
}
