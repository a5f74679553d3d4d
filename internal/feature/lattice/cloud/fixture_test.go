package cloud

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
)

const listener = "arn:aws:vpc-lattice:us-west-2:123456789012:service/svc-0123456789abcdef0"

var east = derive.Cluster{Name: "east", ID: "east-id"}

// startFakeAWS starts a fake Lattice API, and hides the developer's own AWS configuration from the SDK.
func startFakeAWS(t *testing.T) *latticetest.Server {
	t.Helper()
	server := latticetest.Start(t)
	for _, entry := range os.Environ() {
		if key, _, _ := strings.Cut(entry, "="); strings.HasPrefix(key, "AWS_") {
			t.Setenv(key, "")
		}
	}
	for _, entry := range append(server.Env(), "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull) {
		key, value, _ := strings.Cut(entry, "=")
		t.Setenv(key, value)
	}
	return server
}

func fastClient(cluster derive.Cluster) *Client {
	return New(context.Background(), Options{Cluster: cluster, RequestsPerSecond: 1e6, Backoff: time.Microsecond})
}

// fixture acts as the controller for one object.
type fixture struct {
	*testing.T
	aws               *latticetest.Server
	client            *Client
	ctx               context.Context
	request           Request
	outcome           Outcome
	beforeWriteCalled bool
}

func newFixture(t *testing.T) *fixture { return fixtureIn(t, startFakeAWS(t), east, "web") }

func fixtureIn(t *testing.T, server *latticetest.Server, cluster derive.Cluster, name string) *fixture {
	return &fixture{T: t, aws: server, client: fastClient(cluster), ctx: t.Context(), request: Request{
		History: derive.History{},
		Object: &v1alpha1.LatticeTargetGroup{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name + "-uid")},
			Spec:       v1alpha1.LatticeTargetGroupSpec{ServiceName: name, VPCID: "vpc-0123456789abcdef0"},
		},
	}}
}

// numbered returns the targets from one number up to, but not including, another.
func numbered(from, to int) []string {
	var all []string
	for i := from; i < to; i++ {
		all = append(all, fmt.Sprintf("10.1.%d.%d:8080", i/250, i%250+1))
	}
	return all
}

func (f *fixture) want(all ...string) {
	f.request.Want.Targets = sets.New[derive.Target]()
	for _, target := range all {
		f.request.Want.Targets.Insert(netip.MustParseAddrPort(target))
	}
}

func (f *fixture) delete() { f.request.Object.DeletionTimestamp = new(metav1.Now()) }

// pass makes one pass, and returns the writes that it sent.
func (f *fixture) pass() []latticetest.Call {
	before := len(f.aws.Calls())
	if f.request.Object.DeletionTimestamp != nil {
		f.outcome = f.client.Remove(f.ctx, f.request)
	} else {
		f.outcome, _ = f.client.Sync(f.ctx, f.request, func() error {
			f.beforeWriteCalled = true
			return nil
		})
	}
	f.request.ARN = f.outcome.ARN
	return slices.DeleteFunc(f.aws.Calls()[before:], func(call latticetest.Call) bool { return !call.IsWrite() })
}

func (f *fixture) stable() bool { return f.outcome.Problems == nil && !f.outcome.Changing }

// syncUntilStable alternates passes with advancing the fake until nothing changes, and returns all the writes.
func (f *fixture) syncUntilStable() []latticetest.Call {
	f.Helper()
	var writes []latticetest.Call
	for range 200 {
		writes = append(writes, f.pass()...)
		if f.stable() {
			return writes
		}
		f.aws.Advance()
	}
	f.Fatalf("never came to rest: %+v", f.outcome)
	return nil
}

// serving creates the group with these targets, and attaches it to a listener.
func (f *fixture) serving(all ...string) {
	f.Helper()
	f.want(all...)
	f.syncUntilStable()
	f.edit(func(g *latticetest.Group) { g.Services = []string{listener} })
	f.syncUntilStable()
}

func (f *fixture) edit(change func(*latticetest.Group)) { f.aws.Edit(f.request.ARN, change) }

func (f *fixture) group() latticetest.Group {
	f.Helper()
	group, ok := f.aws.Group(f.request.ARN)
	if !ok {
		f.Fatalf("there is no group %q", f.request.ARN)
	}
	return group
}

func (f *fixture) expectTargets(want ...string) {
	f.Helper()
	f.expect("targets", f.group().Registered(), slices.Sorted(slices.Values(want)))
}

// expectWrites makes a pass. Each write is an operation, and the size of its batch if it has one.
func (f *fixture) expectWrites(want ...string) {
	f.Helper()
	f.expect("writes", describe(f.pass()), want)
}

func describe(calls []latticetest.Call) []string {
	var described []string
	for _, call := range calls {
		described = append(described, strings.TrimSuffix(fmt.Sprint(call.Operation, " ", len(call.Targets)), " 0"))
	}
	return described
}

func (f *fixture) expectProblem(reason string, stalled bool, text string) {
	f.Helper()
	p := f.outcome.Problems
	if len(p) == 0 || p[0].Reason != reason || p[0].Stalled != stalled || !strings.Contains(p[0].Message, text) {
		f.Fatalf("the problems are %+v, want %s (stalled: %t) saying %q", p, reason, stalled, text)
	}
}

func (f *fixture) expect(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// fail injects a fault into every call of an operation.
func (f *fixture) fail(operation string, fault latticetest.Fault) (stop func()) {
	return f.aws.Intercept(func(call latticetest.Call) latticetest.Fault {
		if call.Operation == operation {
			return fault
		}
		return latticetest.None
	})
}
