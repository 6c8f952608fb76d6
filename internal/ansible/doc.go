// Package ansible speaks Ansible's binary-module protocol: a JSON args file in,
// one JSON result out. It does for Go modules what AnsibleModule does for
// Python ones, and knows nothing of Kubernetes.
//
// # Options
//
// An option is declared once, by a struct field, its tags and its doc comment:
//
//	// Name of the virtual machine.
//	Name string `option:"name,required" aliases:"a,b" default:"x" choices:"x,y"`
//
// The flags of the option tag are required, no_log, keep_blank and path. The Go type gives
// the Ansible type:
//
//	string, bool, int, int64, float64          str, bool, int, float; a pointer is nil when not given
//	map[string]any                             dict
//	any                                        raw
//	struct, or a pointer to one                dict with suboptions
//	a slice of any of these                    list with elements
//
// An option that has an effect only beside another gets the tag only:"src", or only:"state=present,restored".
// A task that sets it otherwise is warned.
//
// An embedded struct, or a field tagged `option:",group"`, is a group of options
// that joins its parent's.
//
// A null option counts as not given. So does a blank one, which is empty text or white space, and a list's blank items
// are dropped. The flag keep_blank is for an option whose blank has a meaning, or has to be refused because the
// task would act on more without the option. Where that is so only beside other options, ask [Runner.LeftBlank]. Inside
// dicts and raw values, nulls are kept, integers are int64 and other numbers
// float64. An integer too large for int64 is kept as a string of its digits.
//
// An options struct, a group or a struct of suboptions may have the methods
//
//	Rules() Rules       // what may be given together
//	Secrets() []string  // values to hide like those of no_log options
//
// Secrets is also called when validation fails, with the invalid options unset.
//
// # Results
//
// A result is a struct with json tags, which the module fills in place so that
// a failure still returns what was set. The runner adds failed, msg and invocation,
// and changed, warnings and diff from the [Report]. A result may have its own msg, for successes.
// An error adds keys through [KeyedError].
//
// At -vvv the result repeats the options. A module whose dicts may hold secrets
// calls [Runner.MaskInMessages] or [Runner.EditInvocation] before anything that can fail.
//
// # Panics
//
// A panic in a module becomes a failed result. Go cannot catch one in another
// goroutine from outside, so start every goroutine through guard.Panics.
package ansible
