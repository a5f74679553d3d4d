package frozen

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// loader creates frozen objects. An API server gives each a new UID and
// creation time, so it carries those over to the objects that quote them.
type loader struct {
	dir string
	// uids are pairs of old and new.
	uids []string
	// since has the creation time of each ServiceExport and Service, by "CLUSTER MODE NAME".
	since map[string]string
	// routes are the generated Services and slices. The audit log misses a host's writes to those in a tenant.
	routes map[*harness.Cluster][]*unstructured.Unstructured
}

func (l *loader) load(t *testing.T, c *harness.Cluster, part string) {
	data, err := os.ReadFile(filepath.Join(l.dir, c.Name+"-"+part+".yaml"))
	harness.Must(t, err)
	for _, document := range strings.Split(string(data), "---\n")[1:] {
		object := &unstructured.Unstructured{}
		harness.Must(t, yaml.Unmarshal([]byte(strings.NewReplacer(l.uids...).Replace(document)), object))
		if spec, ok := object.Object["spec"].(map[string]any); ok && spec["since"] != nil {
			spec["since"] = l.since[fmt.Sprint(spec["cluster"], " ", spec["mode"], " ", spec["name"])]
		}
		old := object.GetUID()
		object.SetUID("")
		harness.Must(t, c.Create(t.Context(), object))
		l.uids = append(l.uids, string(old), string(object.GetUID()))
		if part == "users" {
			mode := map[string]v1alpha1.Mode{"ServiceExport": v1alpha1.ModeExport, "Service": v1alpha1.ModeGlobal}[object.GetKind()]
			l.since[fmt.Sprint(c.Name, " ", mode, " ", object.GetName())] = object.GetCreationTimestamp().UTC().Format(time.RFC3339)
		} else if kind := object.GetKind(); kind == "Service" || kind == "EndpointSlice" {
			l.routes[c] = append(l.routes[c], object)
		}
	}
}

func (l *loader) unchanged(c *harness.Cluster) error {
	var errs []error
	for _, object := range l.routes[c] {
		now := object.DeepCopy()
		if err := c.Get(context.Background(), client.ObjectKeyFromObject(now), now); err != nil || now.GetResourceVersion() != object.GetResourceVersion() {
			errs = append(errs, err, fmt.Errorf("%s %s in %s changed", object.GetKind(), object.GetName(), c.Name))
		}
	}
	return errors.Join(errs...)
}
