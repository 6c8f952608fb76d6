package faultproxy

import (
	"regexp"
	"strings"
)

// Always, as a rule's Times, faults every matching request from the Nth on.
const Always = -1

// Rule picks requests. The zero Rule picks the next request, once.
type Rule struct {
	// Method is an HTTP method, [Watch], [Write] or [DryRun]. Empty matches any.
	Method string
	// Path is a regular expression to find in the path. Empty matches any.
	Path string
	// Nth is the first matching request to fault, counting from 1, which is the default.
	Nth int
	// Times is how many matching requests in a row to fault: 1 by default, or [Always].
	Times int
	// Optional allows the rule never to fire. Otherwise that fails the test, which would have shown nothing.
	Optional bool
}

// Injection is a rule in force.
type Injection struct {
	proxy *Proxy
	rule  Rule
	path  *regexp.Regexp
	fault Fault

	seen, hits int
	removed    bool
}

// Inject adds a rule. Every rule counts the requests that it matches; of those that are due, the oldest fires.
func (p *Proxy) Inject(rule Rule, fault Fault) *Injection {
	rule.Nth = max(rule.Nth, 1)
	if rule.Times == 0 {
		rule.Times = 1
	}
	injection := &Injection{proxy: p, rule: rule, path: regexp.MustCompile(rule.Path), fault: fault}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.injections = append(p.injections, injection)
	return injection
}

// Hits returns how often the rule has fired.
func (i *Injection) Hits() int {
	i.proxy.mutex.Lock()
	defer i.proxy.mutex.Unlock()
	return i.hits
}

// Remove ends the rule.
func (i *Injection) Remove() {
	i.proxy.mutex.Lock()
	defer i.proxy.mutex.Unlock()
	i.removed = true
}

// faultFor is called with the mutex held.
func (p *Proxy) faultFor(request *Request) Fault {
	var fault Fault
	for _, i := range p.injections {
		if i.removed || !request.matches(i.rule.Method, i.path) {
			continue
		}
		i.seen++
		if fault == nil && i.seen >= i.rule.Nth && (i.rule.Times == Always || i.hits < i.rule.Times) {
			i.hits++
			fault = i.fault
		}
	}
	return fault
}

func (p *Proxy) reportUnusedRules() {
	seen := strings.Join(p.Requests().Lines(), "\n")
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, i := range p.injections {
		if i.hits == 0 && !i.rule.Optional && !p.t.Skipped() {
			p.t.Errorf("the fault rule %+v never fired. Requests:\n%s", i.rule, seen)
		}
	}
}
