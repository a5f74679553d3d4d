package outbox

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
)

// ImportProblems holds the importer's failures that no object of a user's can show, for their Federations' status.
type ImportProblems struct {
	// changed queues Federations.
	changed func(...types.NamespacedName)

	mu        sync.Mutex
	byService map[types.NamespacedName]importProblem
}

type importProblem struct {
	federations []string
	problems    []model.Problem
}

// Set replaces the problems of a Service that comes through some federations.
func (p *ImportProblems) Set(service types.NamespacedName, federations []string, problems []model.Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.byService[service]
	if slices.Equal(before.problems, problems) && (len(problems) == 0 || slices.Equal(before.federations, federations)) {
		return
	}
	if p.byService[service] = (importProblem{federations, problems}); len(problems) == 0 {
		delete(p.byService, service)
	}
	for _, name := range slices.Concat(before.federations, federations) {
		p.changed(types.NamespacedName{Name: name})
	}
}

// of returns the problems of a federation's first few Services that have any.
func (p *ImportProblems) of(federation string) (problems []model.Problem) {
	const most = 3
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, service := range slices.SortedFunc(maps.Keys(p.byService), kube.CompareKeys) {
		if entry := p.byService[service]; slices.Contains(entry.federations, federation) && len(problems) < most {
			problems = model.AddOnce(problems, entry.problems...)
		}
	}
	return problems
}
