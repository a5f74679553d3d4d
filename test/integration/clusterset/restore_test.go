package clusterset_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// Here no request of the controller's fails or is slow: its watches end, and the restored server accepts the next.
// The restored server's revision may be behind the one that the controller last saw, or may have overtaken it.
func TestARestoreIsNoticedWithNoSignOfAnOutage(t *testing.T) {
	stop(t, east)
	proxy := east.FaultProxy(t)
	east.StartControllerWith(t, sandbox.ControllerOptions{Server: proxy.URL})
	for name, writes := range map[string]struct{ beforeRestore, afterRestore int }{
		"revision behind": {beforeRestore: 500},
		"revision ahead":  {beforeRestore: 100, afterRestore: 500},
	} {
		t.Run(name, func(t *testing.T) {
			ns := env.Namespace(t)
			filler := &corev1.ConfigMap{ObjectMeta: harness.Meta(ns, "filler")}
			east.Add(t, filler)
			advanceRevision := func(count int) {
				for i := range count {
					east.Edit(t, filler, func() { annotated(filler, "revision", fmt.Sprint(i)) })
				}
			}
			web := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
			harness.Eventually(t, imports(west, ns, "web", "10.1.0.1"))
			backup, err := east.Backup(t.Context())
			harness.Must(t, err)
			advanceRevision(writes.beforeRestore)
			serve(t, east, service(ns, "later"), "10.1.0.2").exported(t)
			harness.Eventually(t, imports(west, ns, "later", "10.1.0.2"))

			endWatches := proxy.HideOutage(t)
			harness.Must(t, east.Restore(t.Context(), backup))
			advanceRevision(writes.afterRestore)
			endWatches()
			web.scale(t, "10.1.0.3")
			harness.Eventually(t, all(imports(west, ns, "web", "10.1.0.3"), west.Lacks(importOf(ns, "later"))))
		})
	}
}
