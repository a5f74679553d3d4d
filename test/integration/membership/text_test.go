package membership

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"

	"patchbay.dev/patchbay/test/harness"
)

func TestAContextsNameIsQuotedInCommands(t *testing.T) {
	leaveOnCleanup(t)
	config, err := clientcmd.LoadFromFile(env.Kubeconfig)
	harness.Must(t, err)
	const name = "my east; reboot"
	config.Contexts[name] = config.Contexts["east"]
	path := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, clientcmd.WriteToFile(*config, path))
	for _, args := range [][]string{{"install"}, {"join", name, "west"}, {"drain", "--wait=false"}, {"invite", "west", "--rotate"}} {
		harness.ExpectOutput(t, env.Try(append(args, "--kubeconfig="+path, "--context="+name)...), 0, "'"+name+"'")
	}
	east.Run(t, "undrain")
}

func TestAServersTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "\x1b[2J\u009b0m\u202ehostile"
	var failing atomic.Value
	kubeconfig := env.Intercepted(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, failing.Load().(string)) {
			next.ServeHTTP(w, r)
			return
		}
		status := apierrors.NewBadRequest(hostile).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(status)
	})
	for _, resource := range []string{"/configmaps", "/peers"} {
		failing.Store(resource)
		for _, command := range []string{"install --dry-run", "join east west", "invite west", "leave west", "uninstall --dry-run",
			"status", "explain web", "check"} {
			result := env.Try(append(strings.Fields(command), kubeconfig, "--context=east")...)
			if all := result.Stdout + result.Stderr; strings.ContainsAny(all, "\x1b\u009b\u202e") || !strings.Contains(all, "hostile") {
				t.Errorf("%s, with %s failing: %q", command, resource, all)
			}
		}
	}
}
