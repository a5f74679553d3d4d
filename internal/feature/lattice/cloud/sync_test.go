package cloud

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
)

func TestLifecycleAtEverySize(t *testing.T) {
	for size, batches := range map[int][]string{
		0: nil, 1: {"1"}, 101: {"100", "1"}, 1000: slices.Repeat([]string{"100"}, 10),
	} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			each := func(operation string) (writes []string) {
				for _, batch := range batches {
					writes = append(writes, operation+" "+batch)
				}
				return writes
			}
			f := newFixture(t)
			f.want(numbered(0, size)...)
			f.expect("writes",
				describe(f.syncUntilStable()), append([]string{"CreateTargetGroup"}, each("RegisterTargets")...))
			f.expectTargets(numbered(0, size)...)
			f.expect("counts", *f.outcome.Counts, v1alpha1.LatticeTargetCounts{Total: int32(size), Unused: int32(size)})
			f.expectWrites()

			f.edit(func(g *latticetest.Group) { g.Services = []string{listener} })
			f.expect("writes once in use", f.syncUntilStable(), []latticetest.Call{})
			f.expect("counts", *f.outcome.Counts, v1alpha1.LatticeTargetCounts{Total: int32(size), Healthy: int32(size)})

			arn := f.request.ARN
			f.request.ARN, f.request.History = "", derive.History{}
			f.expectWrites()
			f.expect("ARN after a restart", f.request.ARN, arn)

			f.edit(func(g *latticetest.Group) { g.Services = nil })
			f.delete()
			f.expect("writes", slices.Compact(describe(f.syncUntilStable())),
				slices.Compact(append(each("DeregisterTargets"), "DeleteTargetGroup")))
			_, exists := f.aws.Group(arn)
			f.expect("released, and the group exists", []bool{f.outcome.CleanedUp, exists}, []bool{true, false})
		})
	}
}

func TestCreatesWhatTheSpecSays(t *testing.T) {
	for _, test := range []struct {
		spec   v1alpha1.LatticeTargetGroupSpec
		target string
		want   string
	}{
		{v1alpha1.LatticeTargetGroupSpec{}, "10.1.0.1:80", "IPV4 HTTP HTTP1 true"},
		{v1alpha1.LatticeTargetGroupSpec{Protocol: "HTTPS", ProtocolVersion: "GRPC"}, "10.1.0.1:80", "IPV4 HTTPS GRPC false"},
		{
			v1alpha1.LatticeTargetGroupSpec{Protocol: "TCP", ProtocolVersion: "HTTP1", IPFamily: corev1.IPv6Protocol},
			"[fd00::1]:80", "IPV6 TCP  false",
		},
	} {
		f := newFixture(t)
		test.spec.VPCID = "vpc-01234567"
		f.request.Object.Spec = test.spec
		f.want(test.target)
		f.expect("writes", describe(f.syncUntilStable()), []string{"CreateTargetGroup", "RegisterTargets 1"})
		config := f.group().Config
		f.expect("config", fmt.Sprintf("%s %s %s %t",
			config.IPAddressType, config.Protocol, config.ProtocolVersion, *config.HealthCheck.Enabled), test.want)
		f.expect("tags", f.group().Tags, map[string]string{
			"patchbay.dev/cluster": "east", "patchbay.dev/cluster-id": "east-id",
			"patchbay.dev/namespace": "shop", "patchbay.dev/name": "web", "patchbay.dev/uid": "web-uid",
		})
		f.expectTargets(test.target)
		f.expectWrites()
	}
}

func TestSendsOnlyDifferencesNewOnesFirst(t *testing.T) {
	f := newFixture(t)
	f.serving(numbered(0, 300)...)
	f.want(numbered(2, 450)...)
	f.expectWrites("RegisterTargets 100", "RegisterTargets 50", "DeregisterTargets 2")
	f.expect("counts", *f.outcome.Counts, v1alpha1.LatticeTargetCounts{Total: 448, Healthy: 298, Initial: 150, Draining: 2})
	f.expect("later writes", describe(f.syncUntilStable()), []string{})
	f.expectTargets(numbered(2, 450)...)
}

func TestAnAddressComesBack(t *testing.T) {
	for _, inUse := range []bool{true, false} {
		for name, steps := range map[string]int{"draining": 0, "lingering": 1} {
			t.Run(fmt.Sprint(name, " in use ", inUse), func(t *testing.T) {
				f := newFixture(t)
				f.serving("10.1.0.1:80")
				if !inUse {
					f.edit(func(g *latticetest.Group) { g.Services = nil })
				}
				f.want()
				f.expectWrites("DeregisterTargets 1")
				for range steps {
					f.aws.Advance()
				}
				f.expectWrites()
				f.want("10.1.0.1:80")
				f.expectWrites("RegisterTargets 1")
				f.expectWrites()
				f.expectTargets("10.1.0.1:80")
			})
		}
	}
}

func TestHeldAddressesStay(t *testing.T) {
	f := newFixture(t)
	f.serving("10.1.0.1:80", "10.1.0.2:80")
	f.want()
	f.request.Want.PortUnknown = sets.New(netip.MustParseAddr("10.1.0.1"))
	f.syncUntilStable()
	f.expectTargets("10.1.0.1:80")
}

func TestVerdictsFollowHealth(t *testing.T) {
	f := newFixture(t)
	f.serving()
	f.want("10.1.0.1:80")
	f.request.Want.Waiting = map[types.UID]derive.Target{"pod": netip.MustParseAddrPort("10.1.0.1:80")}
	for _, step := range []struct {
		change func(*latticetest.Group)
		want   derive.Verdict
	}{
		{func(g *latticetest.Group) { g.Refused = []string{"10.1.0.1:80"} }, derive.VerdictNotRegistered},
		{func(g *latticetest.Group) { g.Refused = nil }, derive.VerdictInitial},
		{func(g *latticetest.Group) { g.Unhealthy = []string{"10.1.0.1:80"} }, derive.VerdictUnhealthy},
		{func(g *latticetest.Group) { g.Unhealthy = nil }, derive.VerdictHealthy},
		{func(g *latticetest.Group) { g.Services = nil }, derive.VerdictUnused},
	} {
		f.edit(step.change)
		f.pass()
		f.expect("verdict", f.outcome.Verdicts["pod"], step.want)
		f.aws.Advance()
	}
}

func TestDriftInTheHealthCheckOpensNoGate(t *testing.T) {
	f := newFixture(t)
	f.serving()
	f.edit(func(g *latticetest.Group) { g.Config.HealthCheck.Enabled = new(false) })
	f.want("10.1.0.1:80")
	f.request.Want.Waiting = map[types.UID]derive.Target{"pod": netip.MustParseAddrPort("10.1.0.1:80")}
	f.pass()
	f.expect("verdicts", f.outcome.Verdicts, map[types.UID]derive.Verdict{})
	f.pass()
	f.expect("verdict", f.outcome.Verdicts["pod"], derive.VerdictInitial)
}

func TestRepairsDriftAndKeepsOthersTags(t *testing.T) {
	f := newFixture(t)
	object := f.request.Object
	object.Spec.Tags = map[string]v1alpha1.LatticeTagValue{"team": "shop", "old": ""}
	object.Spec.HealthCheck = &v1alpha1.LatticeHealthCheck{Path: "/healthz", Port: 9000, StatusCodes: "200, 204"}
	f.serving(numbered(0, 2)...)
	f.expectWrites()
	want := maps.Clone(f.group().Tags)

	f.edit(func(g *latticetest.Group) {
		delete(g.Targets, "10.1.0.1:8080")
		g.Targets["10.9.9.9:80"] = latticetest.Checked
		g.Tags["team"], g.Tags["finance"], g.Config.HealthCheck.Path = "other", "42", "/other"
	})
	f.expectWrites("RegisterTargets 1", "DeregisterTargets 1", "UpdateTargetGroup", "TagResource")
	f.expectTargets(numbered(0, 2)...)
	f.expect("path", f.group().Config.HealthCheck.Path, "/healthz")

	object.Status.TagKeys = []string{"team", "old"}
	delete(object.Spec.Tags, "old")
	object.Spec.HealthCheck.Port = 0
	f.expectWrites("UpdateTargetGroup", "UntagResource")
	delete(want, "old")
	want["finance"] = "42"
	f.expect("tags", f.group().Tags, want)
	f.expectWrites()

	object.Spec.HealthCheck.Enabled = new(false)
	f.expectWrites("UpdateTargetGroup")
	f.expectWrites()
	f.expect("counts", *f.outcome.Counts, v1alpha1.LatticeTargetCounts{Total: 2, Unavailable: 2, Draining: 1})
}

func TestTooManyTagsDoNotHoldTargetsBack(t *testing.T) {
	f := newFixture(t)
	f.serving()
	f.edit(func(g *latticetest.Group) {
		for i := range 45 {
			g.Tags[fmt.Sprint("other", i)] = ""
		}
	})
	f.request.Object.Spec.Tags = map[string]v1alpha1.LatticeTagValue{"one": "more"}
	f.want("10.1.0.1:80")
	f.pass()
	f.expectProblem("QuotaExceeded", true, "vpc-lattice:TagResource")
	f.expect("tagged", f.outcome.Tagged, false)
	f.expectTargets("10.1.0.1:80")
}

func TestReplacesAGroupThatIsLost(t *testing.T) {
	for name, lose := range map[string]func(*fixture){
		"deleted by someone": func(f *fixture) { f.aws.Remove(f.request.ARN) },
		"deleted, and forgotten": func(f *fixture) {
			f.aws.Remove(f.request.ARN)
			f.request.ARN = ""
		},
		"failed to be created": func(f *fixture) {
			f.edit(func(g *latticetest.Group) { g.FailTransition = true })
			f.aws.Advance()
			f.pass()
			f.expectProblem("CreateFailed", false, "An internal step failed")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.want("10.1.0.1:80")
			f.pass()
			f.expectProblem("Creating", false, "")
			lose(f)
			f.syncUntilStable()
			f.expectTargets("10.1.0.1:80")
			f.expect("groups made", f.aws.GroupsCreated(), 2)
		})
	}
}

func TestFindsItsGroupOnALaterPage(t *testing.T) {
	f := newFixture(t)
	for i := range 499 {
		f.aws.Add(fmt.Sprint("other-", i), nil)
	}
	f.syncUntilStable()
	f.request.ARN = ""
	f.expectWrites()

	second := fixtureIn(t, f.aws, east, "second")
	second.pass()
	second.expectProblem("QuotaExceeded", true, "Too many target groups")
}

func TestLongestNameIsValid(t *testing.T) {
	f := fixtureIn(t, startFakeAWS(t), east, "tg-."+strings.Repeat("a--", 83))
	f.syncUntilStable()
	f.expect("groups made", f.aws.GroupsCreated(), 1)
}

func TestNothingIsWrittenIfBeforeWriteFails(t *testing.T) {
	f := newFixture(t)
	rejected := errors.New("no finalizer")
	if _, err := f.client.Sync(f.ctx, f.request, func() error { return rejected }); !errors.Is(err, rejected) {
		t.Errorf("got %v, want beforeWrite's error", err)
	}
	f.expect("calls", describe(f.aws.Calls()), []string{"ListTargetGroups"})
}
