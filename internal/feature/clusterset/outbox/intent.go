package controller

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
)

// stuckAfter is how long a write to an outbox may be owed before its heartbeat stops.
const stuckAfter = 10 * time.Second

// ledger knows what each outbox is meant to hold, whatever it does hold. The heartbeat vouches for that.
type ledger struct {
	// withdrawn is signalled when names have left an outbox, which peers act on only at the next heartbeat.
	withdrawn chan struct{}

	mu      sync.Mutex
	intents map[types.NamespacedName]map[string][]clusterset.Name // then by federation
	digests map[string]*clusterset.Digest
	// owed has the time since which a Service's writes to an outbox have not all succeeded.
	owed   map[debt]time.Time
	shrunk map[types.NamespacedName]bool
	// The digests are whole once every key in awaited has been derived for the federations in basis.
	basis   string
	awaited map[types.NamespacedName]bool
}

type debt struct {
	key        types.NamespacedName
	federation string
}

func newLedger() *ledger {
	return &ledger{
		withdrawn: make(chan struct{}, 1),
		intents:   map[types.NamespacedName]map[string][]clusterset.Name{},
		digests:   map[string]*clusterset.Digest{},
		owed:      map[debt]time.Time{},
		shrunk:    map[types.NamespacedName]bool{},
	}
}

// basisOf identifies a set of federations. It is never empty.
func basisOf(federations []*v1alpha1.Federation) string {
	ids := []string{"federations"}
	for _, federation := range federations {
		ids = append(ids, string(federation.UID))
	}
	slices.Sort(ids)
	return strings.Join(ids, ",")
}

// expect withholds the digests until each of the keys has been derived anew for a set of federations.
func (l *ledger) expect(basis string, keys []types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.basis, l.awaited = basis, map[types.NamespacedName]bool{}
	for _, key := range keys {
		l.awaited[key] = true
	}
}

// intend records what a Service is about to write.
func (l *ledger) intend(key types.NamespacedName, basis string, outboxes map[string]clusterset.Outbox) {
	intent := make(map[string][]clusterset.Name, len(outboxes))
	for federation, outbox := range outboxes {
		intent[federation] = outbox.Names()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if basis == l.basis {
		delete(l.awaited, key)
	}
	before := l.intents[key]
	for federation, names := range before {
		if _, still := intent[federation]; !still {
			delete(l.owed, debt{key, federation})
		}
		if !slices.Equal(names, intent[federation]) {
			l.toggle(federation, key, names)
			l.shrunk[key] = l.shrunk[key] || slices.ContainsFunc(names, func(name clusterset.Name) bool { return !slices.Contains(intent[federation], name) })
		}
	}
	for federation, names := range intent {
		if !slices.Equal(names, before[federation]) {
			l.toggle(federation, key, names)
		}
		if _, owed := l.owed[debt{key, federation}]; !owed {
			l.owed[debt{key, federation}] = time.Now()
		}
	}
	if l.intents[key] = intent; len(intent) == 0 {
		delete(l.intents, key)
	}
}

func (l *ledger) toggle(federation string, key types.NamespacedName, names []clusterset.Name) {
	if l.digests[federation] == nil {
		l.digests[federation] = &clusterset.Digest{}
	}
	for _, name := range names {
		l.digests[federation].Toggle(key, name)
	}
}

// written records that an outbox holds what a Service intended.
func (l *ledger) written(key types.NamespacedName, federation string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.owed, debt{key, federation})
}

// finished records that a Service's deletions have been sent.
func (l *ledger) finished(key types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shrunk[key] {
		select {
		case l.withdrawn <- struct{}{}:
		default:
		}
	}
	delete(l.shrunk, key)
}

// digest returns an outbox's digest, or "" while that is not yet whole.
func (l *ledger) digest(federation string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.basis == "" || len(l.awaited) > 0 {
		return ""
	}
	return cmp.Or(l.digests[federation], &clusterset.Digest{}).String()
}

// stuck returns a Service whose writes to an outbox have been failing or hanging for too long.
func (l *ledger) stuck(federation string) (key types.NamespacedName, stuck bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for owed, since := range l.owed {
		if owed.federation == federation && time.Since(since) > stuckAfter && (!stuck || owed.key.String() < key.String()) {
			key, stuck = owed.key, true
		}
	}
	return key, stuck
}
