package clusterset_test

import (
	"fmt"
	"testing"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

func TestImportsThatHangDoNotDelayAnExport(t *testing.T) {
	const importWorkers = 16
	hanging, healthy := env.Namespace(t), env.Namespace(t)
	stop(t, west)
	proxy := west.FaultProxy(t)
	west.StartControllerWith(t, sandbox.ControllerOptions{Server: proxy.URL})
	web := serve(t, west, service(healthy, "web"), "10.2.0.1").exported(t)
	harness.Eventually(t, imports(east, healthy, "web", "10.2.0.1"))

	held := proxy.HoldWritesIn(t, hanging)
	for i := range 2 * importWorkers {
		serve(t, east, service(hanging, fmt.Sprint("s", i)), "10.1.0.1").exported(t)
	}
	everyWorkerHangs := equals("the writes that are held", held.Waiting, importWorkers)
	harness.Eventually(t, everyWorkerHangs)

	web.scale(t, "10.2.0.2")
	fresh := serve(t, west, service(healthy, "fresh"), "10.2.0.3").exported(t)
	harness.Eventually(t, all(
		imports(east, healthy, "web", "10.2.0.2"), imports(east, healthy, "fresh", "10.2.0.3"), fresh.exportHasCondition("Ready", "True", "Exported")))
	// No held write has timed out, so the importer had no free worker at any time.
	harness.Must(t, all(everyWorkerHangs, equals("the writes that were abandoned", held.Abandoned, 0))())

	held.Release()
	harness.Eventually(t, all(imports(west, hanging, "s0", "10.1.0.1"), imports(west, healthy, "web", "10.2.0.2")))
}
