package collection_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestTheExecutableThatIsStartedAheadServesOnlyATaskThatItFits(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	// The lookup runs while Ansible templates the task, so it sees the child that was started ahead.
	const sawIt = `"{{ lookup('pipe', 'until [ -s $HOME/pid ]; do sleep 0.01; done; cat $HOME/pid') }}"`
	script := `echo $$ >$HOME/pid; args=$(cat); rm -f $HOME/pid
		case $args in *'"name": "'$$'"'*) who=ahead;; *) who=later;; esac; echo '{"msg": "'$who$MARK'"}'`

	results, _ := resultsOf(t, h, strings.ReplaceAll(`
		- hosts: localhost
		  gather_facts: false
		  tasks:
		    - {name: plain, virtgo.kubevirt.vmi_info: {name: @}, loop: [1, 2]}
		    - {name: environment, virtgo.kubevirt.vmi_info: {name: @}, environment: {MARK: -marked}}
		    - {name: undefined, virtgo.kubevirt.vmi_info: {name: "{{ nothing }}"}, ignore_errors: true}
	`, "@", sawIt), standIn(t, h, script), harness.Env("STARTED_BY", h.Namespace))

	assert.Equal(t, []string{"ahead", "ahead"}, results["plain"].Texts("results[*].msg"))
	assert.Equal(t, "later-marked", results["environment"].Text("msg"))
	h.Eventually("the unused child to end", func() bool { return len(processesWith(t, "STARTED_BY="+h.Namespace)) == 0 })
}
