// Package bench measures the collection beside kubevirt.core and Ansible's own
// floor, on the sandbox. `make bench` runs it; docs/performance.md has the
// method and the current figures. Each benchmark runs once, takes its own
// samples, and fails if the work that it timed was not really done.
package bench
