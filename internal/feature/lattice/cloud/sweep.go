package cloud

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/model"
)

// Sweeper deletes orphaned groups: those that this installation created for objects that no longer exist, for
// example because a finalizer was removed by hand. It is not safe for concurrent use.
type Sweeper struct {
	client *Client
	// listObjects must read from the API server. A stale cache could make a live object's group look orphaned.
	listObjects func(context.Context) ([]v1alpha1.LatticeTargetGroup, error)
	// otherClusters holds the ARNs of groups that belong to other clusters. Remembering them saves two calls for
	// each at every sweep.
	otherClusters sets.Set[string]
	histories     map[string]derive.History
}

// NewSweeper returns a Sweeper. listObjects lists every LatticeTargetGroup, and must not read from a cache.
func (c *Client) NewSweeper(listObjects func(context.Context) ([]v1alpha1.LatticeTargetGroup, error)) *Sweeper {
	return &Sweeper{client: c, listObjects: listObjects}
}

// Sweep takes the next step in deleting each orphaned group. It returns what each is waiting for, by ARN.
func (s *Sweeper) Sweep(ctx context.Context) (map[string][]model.Problem, error) {
	orphans, err := s.findOrphans(ctx)
	if err != nil {
		return nil, err
	}
	waiting, otherClusters, histories := map[string][]model.Problem{}, sets.New[string](), map[string]derive.History{}
	for _, arn := range orphans {
		if s.otherClusters.Has(arn) {
			otherClusters.Insert(arn)
			continue
		}
		group, err := s.client.getGroup(ctx, arn)
		switch {
		case err != nil:
			waiting[arn] = []model.Problem{problemFor(err)}
		case group == nil:
		case s.client.cluster.Owns(*group) && group.InUse():
			waiting[arn] = []model.Problem{inUseProblem(group)}
		case s.client.cluster.Owns(*group):
			histories[arn] = derive.History{}
			maps.Copy(histories[arn], s.histories[arn])
			waiting[arn] = s.client.drainAndDelete(ctx, group, histories[arn], true).Problems
		case !slices.Contains([]string{"", s.client.cluster.ID}, group.Tags[v1alpha1.LatticeTagClusterID]):
			otherClusters.Insert(arn)
		}
	}
	s.otherClusters, s.histories = otherClusters, histories
	return waiting, nil
}

// findOrphans returns the ARNs of the groups that have Patchbay's name prefix and that no object refers to.
func (s *Sweeper) findOrphans(ctx context.Context) ([]string, error) {
	if err := s.client.configErr; err != nil {
		return nil, errors.New(problemFor(err).Message)
	}
	// List groups before objects. An object exists before its group does, so no listed group's object can be
	// missed.
	arns, err := s.client.listGroups(ctx)
	if err != nil {
		return nil, errors.New(problemFor(err).Message)
	}
	objects, err := s.listObjects(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing LatticeTargetGroups: %w", err)
	}
	referenced := sets.New[string]()
	for _, object := range model.Pointers(objects) {
		delete(arns, s.client.cluster.GroupName(object))
		referenced.Insert(object.Spec.ARN)
	}
	maps.DeleteFunc(arns, func(name, arn string) bool {
		return !strings.HasPrefix(name, derive.NamePrefix) || referenced.Has(arn)
	})
	return slices.Sorted(maps.Values(arns)), nil
}
