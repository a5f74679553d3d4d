package cloud

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
)

var permissionTags = map[string]string{"patchbay.dev/cluster": "east", "patchbay.dev/namespace": "shop"}

func TestLeavesAGroupWithOurNameButNotOurTags(t *testing.T) {
	f := newFixture(t)
	arn := f.aws.Add(east.GroupName(f.request.Object), permissionTags)
	f.aws.Edit(arn, func(g *latticetest.Group) { g.Targets["10.9.9.9:80"] = latticetest.Checked })
	f.want("10.1.0.1:80")
	f.expectWrites()
	f.expectProblem("NameTaken", true, "patchbay.dev/uid=web-uid")
	f.delete()
	f.expectWrites()
	f.expect("released, held", []bool{f.outcome.CleanedUp, f.beforeWriteCalled}, []bool{true, false})
}

func TestIgnoresAnotherObjectsARNInRestoredStatus(t *testing.T) {
	original := newFixture(t)
	original.serving("10.1.0.1:80")
	restored := fixtureIn(t, original.aws, east, "web")
	restored.request.Object.UID, restored.request.ARN = "another", original.request.ARN
	restored.serving("10.2.0.1:80")
	original.expectTargets("10.1.0.1:80")
	restored.expectTargets("10.2.0.1:80")
}

func TestSyncsTargetsOfAnExistingGroup(t *testing.T) {
	f := newFixture(t)
	arn := f.aws.Add("terraform", map[string]string{"patchbay.dev/cluster": "east"})
	f.request.Object.Spec.ARN = arn
	f.want("10.1.0.1:80")
	f.expectWrites()
	f.expectProblem("GroupNotPermitted", true, "patchbay.dev/namespace=shop")

	f.aws.Edit(arn, func(g *latticetest.Group) {
		maps.Copy(g.Tags, permissionTags)
		g.Services, g.Config.HealthCheck.Path = []string{listener}, "/theirs"
	})
	f.expect("writes", describe(f.syncUntilStable()), []string{"RegisterTargets 1"})

	f.delete()
	f.expectWrites()
	f.expectProblem("UsedByListenerRule", true, listener)
	f.aws.Edit(arn, func(g *latticetest.Group) { g.Services = nil })
	f.expectWrites("DeregisterTargets 1")
	f.expect("later writes", describe(f.syncUntilStable()), []string{})
	group, exists := f.aws.Group(arn)
	f.expect("released, and the group exists", []bool{f.outcome.CleanedUp, exists}, []bool{true, true})
	f.expect("tags", group.Tags, permissionTags)
}

func TestAMissingGroupIsNotCreatedForAnARN(t *testing.T) {
	f := newFixture(t)
	f.request.Object.Spec.ARN = "arn:aws:vpc-lattice:us-west-2:123456789012:targetgroup/tg-00000000000000099"
	f.expectWrites()
	f.expectProblem("GroupNotFound", true, "us-west-2")
}

func TestHandsAGroupToTheNextObject(t *testing.T) {
	first := newFixture(t)
	second := fixtureIn(t, first.aws, east, "second")
	arn := first.aws.Add("terraform", permissionTags)
	first.request.Object.Spec.ARN, second.request.Object.Spec.ARN = arn, arn
	first.serving("10.1.0.1:80")

	second.request.Conflicting = first.request.Object
	second.expectWrites()
	second.expectProblem("GroupClaimed", true, "LatticeTargetGroup web")

	first.delete()
	first.request.Conflicting = second.request.Object
	first.expectWrites()
	first.expect("released", first.outcome.CleanedUp, true)

	// If the other object cannot take the group over, the targets must still be deregistered.
	second.request.Object.Spec.IPFamily = "IPv6"
	first.aws.Edit(arn, func(g *latticetest.Group) { g.Services = nil })
	first.expectWrites("DeregisterTargets 1")
}

func TestDeletionWaitsForEachStep(t *testing.T) {
	f := newFixture(t)
	f.serving("10.1.0.1:80")
	f.delete()
	f.want("10.1.0.1:80", "10.1.0.2:80")
	f.expectWrites("RegisterTargets 1")
	f.expectProblem("UsedByListenerRule", true, listener)

	f.edit(func(g *latticetest.Group) { g.Services = nil })
	stop := f.fail("DeleteTargetGroup", latticetest.Deny)
	f.expectWrites("DeregisterTargets 2", "DeleteTargetGroup")
	f.aws.Advance()
	f.edit(func(g *latticetest.Group) { g.FailTransition = true })
	f.pass()
	f.expectProblem("AccessDenied", true, "allow vpc-lattice:DeleteTargetGroup")
	stop()

	f.expectWrites("DeleteTargetGroup")
	f.expectWrites()
	f.expect("released while AWS deletes", f.outcome.CleanedUp, false)
	f.aws.Advance()
	f.expectWrites("DeleteTargetGroup")
	f.expectProblem("Deleting", false, "AWS failed to delete")
	f.aws.Advance()
	f.expectWrites()
	f.expect("released", f.outcome.CleanedUp, true)
}

func TestDeletionDuringCreation(t *testing.T) {
	f := newFixture(t)
	f.expectWrites("CreateTargetGroup")
	f.delete()
	f.expectWrites()
	f.expect("writes", describe(f.syncUntilStable()), []string{"DeleteTargetGroup"})
}

func TestSweepRemovesOnlyOurOrphans(t *testing.T) {
	server := startFakeAWS(t)
	made := func(cluster derive.Cluster, name string) *fixture {
		f := fixtureIn(t, server, cluster, name)
		f.want("10.1.0.1:80")
		f.syncUntilStable()
		return f
	}
	orphan, live, adopted := made(east, "orphan"), made(east, "live"), made(east, "borrowed")
	sameName := made(derive.Cluster{Name: "east", ID: "another"}, "orphan")
	clone := made(derive.Cluster{Name: "copy", ID: east.ID}, "cloned")
	kept := []string{
		live.request.ARN, adopted.request.ARN, sameName.request.ARN, clone.request.ARN,
		server.Add("terraform", permissionTags), server.Add("patchbay-copied-tags", orphan.group().Tags),
		server.Add("patchbay-untagged", nil),
	}
	recreated := *orphan.request.Object
	recreated.UID = "recreated"
	objects := []v1alpha1.LatticeTargetGroup{
		*live.request.Object, recreated, {Spec: v1alpha1.LatticeTargetGroupSpec{ARN: adopted.request.ARN}},
	}
	listErr := errors.New("the API server is down")
	sweeper := fastClient(east).NewSweeper(func(context.Context) ([]v1alpha1.LatticeTargetGroup, error) {
		return objects, listErr
	})

	before, orphanName, sameNameGroup := len(server.Calls()), orphan.group().Name, sameName.group().Name
	if _, err := sweeper.Sweep(t.Context()); !errors.Is(err, listErr) {
		t.Fatalf("got %v, want the list's error", err)
	}
	orphan.expect("calls while the objects are unknown", describe(server.Calls()[before:]), []string{"ListTargetGroups"})

	listErr = nil
	for range 6 {
		if _, err := sweeper.Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		server.Advance()
	}
	if _, exists := server.Group(orphan.request.ARN); exists {
		t.Error("the orphan is still there")
	}
	for _, arn := range kept {
		if _, exists := server.Group(arn); !exists {
			t.Errorf("%s was swept", arn)
		}
	}
	tagReads := 0
	for _, call := range server.Calls()[before:] {
		if call.IsWrite() && call.Group != orphanName {
			t.Errorf("the sweep sent %+v", call)
		}
		if call.Group == sameNameGroup && call.Operation == "ListTagsForResource" {
			tagReads++
		}
	}
	orphan.expect("looks at another cluster's group", tagReads, 1)
}

func TestSweepLeavesTheTargetsOfAGroupInUse(t *testing.T) {
	server := startFakeAWS(t)
	f := fixtureIn(t, server, east, "orphan")
	f.want("10.1.0.1:80")
	f.syncUntilStable()
	server.Edit(f.request.ARN, func(g *latticetest.Group) { g.Services = []string{"svc-1"} })
	sweeper := fastClient(east).NewSweeper(func(context.Context) ([]v1alpha1.LatticeTargetGroup, error) { return nil, nil })
	waiting, err := sweeper.Sweep(t.Context())
	if err != nil || !strings.Contains(fmt.Sprint(waiting), "svc-1") {
		t.Errorf("the sweep waits for %v (%v)", waiting, err)
	}
	f.expect("targets", f.group().Registered(), []string{"10.1.0.1:80"})
}
