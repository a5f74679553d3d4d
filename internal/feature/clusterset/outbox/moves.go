package outbox

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
)

const (
	// moveOverlap is how long a Service that has moved stays in both outboxes. A peer reads them on separate watches.
	moveOverlap = 2 * time.Second
	// forbiddenMoveTimeout is how long a Service may stay in a federation whose policy no longer allows it.
	forbiddenMoveTimeout = time.Minute
)

// moves keeps a Service in a federation that it leaves until it is in those that it enters. A peer that reads both
// would otherwise delete its import, and lose the virtual IP.
type moves struct {
	mu        sync.Mutex
	byService map[types.NamespacedName]move
}

type move struct{ began, arrived time.Time }

// keepOld adds to want the outboxes that the Service is to stay in for now. It returns when to look again, or 0.
func (m *moves) keepOld(in derive.Inputs, want *export.Result) (lookAgain time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	current, moving := m.byService[in.Key]
	delete(m.byService, in.Key)
	departures := want.Departures(in)
	if len(departures) == 0 {
		return 0
	}
	switch now := time.Now(); {
	case !want.IsPublished(in):
		if !moving {
			current.began = now
		}
		current.arrived, lookAgain = time.Time{}, moveOverlap
	case !moving:
		return 0
	case current.arrived.IsZero():
		current.arrived, lookAgain = now, moveOverlap
	default:
		if lookAgain = moveOverlap - now.Sub(current.arrived); lookAgain <= 0 {
			return 0
		}
	}
	if m.byService == nil {
		m.byService = map[types.NamespacedName]move{}
	}
	m.byService[in.Key] = current
	for _, departure := range departures {
		if departure.Permitted || time.Since(current.began) < forbiddenMoveTimeout {
			want.Postpone(in, departure)
		}
	}
	return lookAgain
}
