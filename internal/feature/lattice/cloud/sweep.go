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

// Sweeper removes the groups that this installation made for objects that are
// gone, as when a finalizer was removed by hand. It is not safe for concurrent use.
type Sweeper struct {
	client *Client
	// objects must ask the API server: a cache could lack an object whose group exists.
	objects func(context.Context) ([]v1alpha1.LatticeTargetGroup, error)
	// foreign holds the ARNs of other clusters' groups, which are not worth two calls each at every sweep.
	foreign   sets.Set[string]
	histories map[string]derive.History
}

// NewSweeper returns a Sweeper. objects lists every LatticeTargetGroup, and must not read a cache.
func (c *Client) NewSweeper(objects func(context.Context) ([]v1alpha1.LatticeTargetGroup, error)) *Sweeper {
	return &Sweeper{client: c, objects: objects}
}

// Sweep takes the next step for each such group, and says by ARN what each waits for.
func (s *Sweeper) Sweep(ctx context.Context) (map[string][]model.Problem, error) {
	strays, err := s.strays(ctx)
	if err != nil {
		return nil, err
	}
	waiting, foreign, histories := map[string][]model.Problem{}, sets.New[string](), map[string]derive.History{}
	for _, arn := range strays {
		if s.foreign.Has(arn) {
			foreign.Insert(arn)
			continue
		}
		switch group, err := s.client.getGroup(ctx, arn); {
		case err != nil:
			waiting[arn] = []model.Problem{explain(err)}
		case group == nil:
		case s.client.cluster.Made(*group):
			histories[arn] = derive.History{}
			maps.Copy(histories[arn], s.histories[arn])
			waiting[arn] = s.client.dismantle(ctx, group, histories[arn], true).Problems
		case !slices.Contains([]string{"", s.client.cluster.ID}, group.Tags[v1alpha1.LatticeTagClusterID]):
			foreign.Insert(arn)
		}
	}
	s.foreign, s.histories = foreign, histories
	return waiting, nil
}

// strays returns the groups that are named like ours and that no object refers to.
func (s *Sweeper) strays(ctx context.Context) ([]string, error) {
	if err := s.client.broken; err != nil {
		return nil, errors.New(explain(err).Message)
	}
	// Groups first: an object is older than its group, so none can be missed.
	arns, err := s.client.listGroups(ctx)
	if err != nil {
		return nil, errors.New(explain(err).Message)
	}
	objects, err := s.objects(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing LatticeTargetGroups: %w", err)
	}
	borrowed := sets.New[string]()
	for _, object := range model.Pointers(objects) {
		delete(arns, s.client.cluster.GroupName(object))
		borrowed.Insert(object.Spec.ARN)
	}
	maps.DeleteFunc(arns, func(name, arn string) bool { return !strings.HasPrefix(name, derive.NamePrefix) || borrowed.Has(arn) })
	return slices.Sorted(maps.Values(arns)), nil
}
