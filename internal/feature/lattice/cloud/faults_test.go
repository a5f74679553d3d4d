package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"k8s.io/apimachinery/pkg/util/sets"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
)

// runLifecycle creates, updates and deletes an object, using every API operation, and checks AWS after each stage.
// syncUntilStable must run passes until the group stops changing.
func runLifecycle(f *fixture, syncUntilStable func()) {
	f.Helper()
	object := f.request.Object
	object.Spec.Tags = map[string]v1alpha1.LatticeTagValue{"old": "1"}
	f.want(numbered(0, 101)...)
	syncUntilStable()
	f.expectTargets(numbered(0, 101)...)
	arn := f.request.ARN

	f.edit(func(g *latticetest.Group) { g.Services = []string{listener} })
	object.Status.TagKeys = []string{"old", "new"}
	object.Spec.Tags = map[string]v1alpha1.LatticeTagValue{"new": "2"}
	object.Spec.HealthCheck = &v1alpha1.LatticeHealthCheck{Path: "/healthz"}
	f.want(numbered(50, 160)...)
	syncUntilStable()
	f.expectTargets(numbered(50, 160)...)
	group := f.group()
	f.expect("path and tags",
		[]string{group.Config.HealthCheck.Path, group.Tags["old"], group.Tags["new"]}, []string{"/healthz", "", "2"})

	f.edit(func(g *latticetest.Group) { g.Services = nil })
	f.delete()
	syncUntilStable()
	_, exists := f.aws.Group(arn)
	f.expect("released, and the group exists", []bool{f.outcome.CleanedUp, exists}, []bool{true, false})
	f.expect("groups made", f.aws.GroupsCreated(), 1)
}

// The controller crashes at each call of a group's lifecycle in turn, once before AWS has handled the call and once
// after, and restarts with no memory.
func TestRestartAtAnyCall(t *testing.T) {
	whole := newFixture(t)
	runLifecycle(whole, func() { whole.syncUntilStable() })
	for i, call := range whole.aws.Calls() {
		for name, fault := range map[string]latticetest.Fault{
			"before": latticetest.LoseRequest, "after": latticetest.LoseReply,
		} {
			if fault == latticetest.LoseReply && !call.IsWrite() {
				continue
			}
			t.Run(fmt.Sprint(name, " ", i, " ", call.Operation), func(t *testing.T) {
				f := newFixture(t)
				var calls atomic.Int32
				var stopped atomic.Bool
				f.aws.Intercept(func(latticetest.Call) latticetest.Fault {
					if int(calls.Add(1)) == i+1 {
						stopped.Store(true)
						return fault
					}
					// Whatever the stopped process goes on to send, retries too, never arrives.
					if stopped.Load() {
						return latticetest.LoseRequest
					}
					return latticetest.None
				})
				restarts := 0
				runLifecycle(f, func() {
					for f.pass(); stopped.Load() || !f.stable(); f.pass() {
						switch {
						case stopped.Swap(false):
							restarts++
							f.client, f.request.ARN, f.request.History = fastClient(east), "", derive.History{}
						case calls.Load() > 1000:
							t.Fatalf("never came to rest: %+v", f.outcome)
						default:
							f.aws.Advance()
						}
					}
				})
				f.expect("restarts", restarts, 1)
			})
		}
	}
}

func TestConvergesThroughRandomFaults(t *testing.T) {
	faults := []latticetest.Fault{
		latticetest.Throttle, latticetest.ServerError, latticetest.LoseRequest, latticetest.LoseReply,
	}
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f := newFixture(t)
			var mu sync.Mutex
			random := rand.New(rand.NewPCG(seed, 0))
			f.aws.Intercept(func(latticetest.Call) latticetest.Fault {
				mu.Lock()
				defer mu.Unlock()
				if i := random.IntN(2 * len(faults)); i < len(faults) {
					return faults[i]
				}
				return latticetest.None
			})
			runLifecycle(f, func() { f.syncUntilStable() })
		})
	}
}

func TestOldTargetsStayUntilNewOnesAreIn(t *testing.T) {
	for reason, fault := range map[string]latticetest.Fault{
		"Throttled": latticetest.Throttle, "AWSUnavailable": latticetest.ServerError,
	} {
		f := newFixture(t)
		f.serving("10.1.0.1:80")
		f.want("10.1.0.2:80")
		stop := f.fail("RegisterTargets", fault)
		f.pass()
		f.expectProblem(reason, false, "vpc-lattice:RegisterTargets")
		f.expectTargets("10.1.0.1:80")
		stop()
		f.syncUntilStable()
		f.expectTargets("10.1.0.2:80")
	}
}

func TestPartialFailures(t *testing.T) {
	f := newFixture(t)
	f.serving("10.1.0.1:80", "10.1.0.2:80")
	f.edit(func(g *latticetest.Group) { g.Refused = []string{"10.1.0.1:80", "10.1.0.3:80"} })
	f.want("10.1.0.3:80", "10.1.0.4:80")
	f.expectWrites("RegisterTargets 2", "DeregisterTargets 2")
	f.expectProblem("TargetsFailed", false, "10.1.0.3 port 80 it said Refused: Not this one")
	f.expectTargets("10.1.0.1:80", "10.1.0.4:80")

	f.edit(func(g *latticetest.Group) { g.Refused = nil })
	f.expectWrites("RegisterTargets 1", "DeregisterTargets 1")
	f.expectTargets("10.1.0.3:80", "10.1.0.4:80")
}

func TestReplacesTargetsInAFullGroup(t *testing.T) {
	f := newFixture(t)
	f.serving(numbered(0, 1000)...)
	f.want(numbered(10, 1010)...)
	f.pass()
	f.expectProblem("QuotaExceeded", true, "Service Quotas")
	f.syncUntilStable()
	f.expectTargets(numbered(10, 1010)...)
}

func TestRegistersAgainAfterALostDeregisterReply(t *testing.T) {
	f := newFixture(t)
	f.want("10.1.0.1:80")
	f.syncUntilStable()
	stop := f.fail("DeregisterTargets", latticetest.LoseReply)
	f.want()
	f.pass()
	stop()
	f.want("10.1.0.1:80")
	f.pass()
	f.expectTargets("10.1.0.1:80")
}

// A message that differed each time would rewrite the status at every retry.
func TestProblemsReadTheSameEachTime(t *testing.T) {
	for _, fault := range []latticetest.Fault{
		latticetest.Throttle, latticetest.ServerError, latticetest.Deny, latticetest.LoseRequest,
	} {
		f := newFixture(t)
		f.fail("ListTargetGroups", fault)
		f.pass()
		first := f.outcome.Problems
		f.pass()
		f.expect("problems", f.outcome.Problems, first)
		f.expect("problems, and held", []any{len(first), f.beforeWriteCalled}, []any{1, false})
	}
}

func TestAFaultySetUpIsAProblemNotACrash(t *testing.T) {
	f := newFixture(t)
	t.Setenv("AWS_REGION", "")
	f.client = fastClient(east)
	f.pass()
	f.expectProblem("NoRegion", true, "lattice.region")

	t.Setenv("AWS_PROFILE", "missing")
	f.client = fastClient(east)
	f.pass()
	f.expectProblem("NoCredentials", true, "missing")
	f.expect("calls", f.aws.Calls(), []latticetest.Call{})
}

func TestACredentialProgramsOutputIsNotShown(t *testing.T) {
	f := newFixture(t)
	f.client.api = vpclattice.New(f.client.api.Options(), func(o *vpclattice.Options) {
		o.Credentials = credentialErrorWrapper{aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{}, &processcreds.ProviderError{
				Err: fmt.Errorf("parse failed of process output: SECRET: %w", errors.New("bad JSON")),
			}
		})}
	})
	f.pass()
	f.expectProblem("NoCredentials", true, "an IAM role: bad JSON")
}

func TestThePolicyAllowsWhatIsCalledAndNoMore(t *testing.T) {
	text, err := os.ReadFile("../../../../examples/lattice/iam-policy.json")
	if err != nil {
		t.Fatal(err)
	}
	var policy struct{ Statement []struct{ Action []string } }
	if err := json.Unmarshal(text, &policy); err != nil {
		t.Fatal(err)
	}
	allowed, called := sets.New[string](), sets.New[string]()
	for _, statement := range policy.Statement {
		for _, action := range statement.Action {
			if operation, ok := strings.CutPrefix(action, "vpc-lattice:"); ok {
				allowed.Insert(operation)
			}
		}
	}
	f := newFixture(t)
	runLifecycle(f, func() { f.syncUntilStable() })
	for _, call := range f.aws.Calls() {
		called.Insert(call.Operation)
	}
	f.expect("actions", sets.List(allowed), sets.List(called))

	docs, err := os.ReadFile("../../../../docs/lattice.md")
	if err != nil || !strings.Contains(string(docs), string(text)) {
		t.Errorf("docs/lattice.md does not show examples/lattice/iam-policy.json (%v)", err)
	}
}
