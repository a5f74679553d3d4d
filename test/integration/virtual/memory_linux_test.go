package virtual

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/test/harness"
)

const sliceStart = `{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice","metadata":{"namespace":"flood",`

func sendForever(w io.Writer, next func(i int) string) {
	for i := 0; ; i++ {
		if _, err := io.WriteString(w, next(i)); err != nil {
			return
		}
	}
}

func sendEndlessText(w io.Writer) {
	sendForever(w, func(int) string { return strings.Repeat("x", 64<<10) })
}

// floodOfSlices lets a watch of EndpointSlices sync, and then sends more.
func floodOfSlices(send func(io.Writer)) harness.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if path.Base(r.URL.Path) != "endpointslices" || !r.URL.Query().Has("sendInitialEvents") {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"type":"BOOKMARK","object":%s"resourceVersion":"1","annotations":{%q:"true"}}}}`,
			sliceStart, metav1.InitialEventsAnnotationKey)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(500 * time.Millisecond)
		send(w)
	}
}

// floods each have the words of the limit that stops them.
var floods = []struct {
	limit string
	serve harness.Interceptor
}{
	{"in one reply or event", floodOfSlices(func(w io.Writer) {
		fmt.Fprint(w, `{"type":"ADDED","object":`+sliceStart+`"name":"`)
		sendEndlessText(w)
	})},
	// These are large only once decoded.
	{"256 MiB of objects", floodOfSlices(func(w io.Writer) {
		const event = `{"type":"ADDED","object":%s"name":"s%d","resourceVersion":"%[2]d"},"endpoints":[%s{}]}}`
		sendForever(w, func(i int) string { return fmt.Sprintf(event, sliceStart, i+2, strings.Repeat("{},", 50_000)) })
	})},
	{"in one reply or event", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { sendEndlessText(w) }},
}

// West is both a peer and a tenant of east, through a proxy for each. While one floods, the other must go on working.
func TestAServerThatKeepsSendingIsRefusedAlone(t *testing.T) {
	env := harness.Start(t, "east", "west")
	east, west, ns := env.Cluster("east"), env.Cluster("west"), env.Namespace(t)
	east.Install(t, "virtualClusters.secretAccess.namespaces={"+ns+"}")
	west.Install(t)
	controller := east.StartControllerWith(t, sandbox.ControllerOptions{Env: []string{"GOMEMLIMIT=600MiB"}})
	controller.CapMemory(t, 1<<30)
	west.StartController(t)

	asPeer, asTenant := west.FaultProxy(t), west.FaultProxy(t)
	env.Join(t, "east", "west", "--address=west="+asPeer.URL)
	config := rest.CopyConfig(west.Config)
	config.Host = asTenant.URL
	credential, err := sandbox.Kubeconfig("west", config)
	harness.Must(t, err)
	peer, cluster := &v1alpha1.Peer{ObjectMeta: harness.Meta("", "west")}, &v1alpha1.VirtualCluster{ObjectMeta: harness.Meta(ns, "tenant")}
	cluster.Spec.KubeconfigSecretRef.Name = "tenant"
	cluster.Spec.FromHost = []v1alpha1.FromHost{{Service: "db", To: ns + "/copy"}}
	db, web := harness.Service(ns, "db"), harness.Service(ns, "web")
	dbSlice, webSlice := harness.Slice(db, "a", "10.1.0.1"), harness.Slice(web, "a", "10.2.0.1")
	east.Add(t, &corev1.Secret{ObjectMeta: harness.Meta(ns, "tenant"), Data: map[string][]byte{"kubeconfig": credential}}, cluster, db, dbSlice)
	west.Add(t, web, webSlice, harness.Export(ns, "web"))

	for _, test := range []struct {
		flooding   *harness.FaultProxy
		refused    client.Object
		conditions *[]metav1.Condition
		// The other connection carries a change of slice, in one cluster, to service in the other.
		from, to *harness.Cluster
		slice    *discoveryv1.EndpointSlice
		service  string
	}{
		{asPeer, peer, &peer.Status.Conditions, east, west, dbSlice, "copy"},
		{asTenant, cluster, &cluster.Status.Conditions, west, east, webSlice, clusterset.DerivedName("web")},
	} {
		readySays := func(text string) func() error {
			return func() error {
				if !controller.Running() {
					t.Fatalf("the controller died:\n%.4000s", controller.Log())
				}
				err := east.Reload(test.refused)
				if ready := meta.FindStatusCondition(*test.conditions, v1alpha1.ConditionReady); ready == nil ||
					!strings.Contains(string(ready.Status)+ready.Message, text) {
					return fmt.Errorf("want %q, have %+v", text, *test.conditions)
				}
				return err
			}
		}
		harness.Eventually(t, readySays("True"))
		for i, flood := range floods {
			test.flooding.Intercept(flood.serve)
			test.flooding.Refuse(t)
			test.flooding.Heal(t)
			harness.Eventually(t, readySays(flood.limit))
			address := fmt.Sprint("10.3.0.", i+1)
			test.from.Edit(t, test.slice, func() { test.slice.Endpoints = harness.Endpoints(address) })
			harness.Eventually(t, test.to.HasAddresses(ns, test.service, address))
		}
		test.flooding.Intercept(nil)
		harness.Eventually(t, readySays("True"))
	}
}
