package policy

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestOutsideName(t *testing.T) {
	for name, outside := range map[string]bool{
		"example.com": true, "github.io": true, "web.dev": true, "co.za": true, "google.internal": true,
		"web.payments": false, "web.team-a": false, "com.example": false,
	} {
		service, namespace, _ := strings.Cut(name, ".")
		if got := OutsideName(types.NamespacedName{Namespace: namespace, Name: service}); (got == name) != outside {
			t.Errorf("%s gives %q", name, got)
		}
	}
}
