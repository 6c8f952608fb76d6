package tunnel

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPatienceEndsBeforeThatOfSSH(t *testing.T) {
	t.Setenv("ANSIBLE_SSH_TIMEOUT", "")
	for _, test := range []struct {
		flag, variable string
		want           time.Duration
	}{
		{"", "", 8 * time.Second},
		{"", "20", 16 * time.Second},
		{"60", "20", 48 * time.Second},
		{"0", "", 8 * time.Second},
	} {
		t.Setenv("ANSIBLE_TIMEOUT", test.variable)
		r, err := parseRequest([]string{"--ssh-timeout=" + test.flag, "shop/web", "22"})
		require.NoError(t, err)
		assert.Equal(t, test.want, r.patience(), test)
	}
}
