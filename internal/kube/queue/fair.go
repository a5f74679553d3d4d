package queue

import (
	"cmp"
	"slices"
	"sort"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

const (
	// slowAfter is how long a pass may keep its slot. After that it is probably waiting for a webhook or a timeout.
	slowAfter = 250 * time.Millisecond
	// WorkersPerSlot is how many workers a fair queue needs for each slot, so that slow passes leave some free.
	WorkersPerSlot = 8
)

// fairQueue keeps slow passes from delaying the rest. Few passes run at once, so that priorities
// matter, but a slow one gives up its slot. A namespace never has more passes than there are slots.
type fairQueue[T comparable] struct {
	priorityqueue.PriorityQueue[T]
	keyOf func(T) types.NamespacedName
	// size is the number of slots.
	size  int
	slots slots

	mu sync.Mutex
	// freeSlot has an entry for each pass that is running.
	freeSlot   map[T]func()
	namespaces map[string]*namespaceQueue[T]
}

// namespaceQueue counts a namespace's passes, and has the items that wait for one of them to end, best first.
type namespaceQueue[T comparable] struct {
	running   int
	waiting   []waitingItem[T]
	isWaiting sets.Set[waitingItem[T]]
}

type waitingItem[T comparable] struct {
	item     T
	priority int
}

// NewFair returns a priority queue for size times WorkersPerSlot workers. keyOf says which namespace an item belongs
// to. An item with none counts as a namespace of its own. Without a name, the queue has no metrics.
func NewFair[T comparable](name string, size int, keyOf func(T) types.NamespacedName) priorityqueue.PriorityQueue[T] {
	return &fairQueue[T]{
		PriorityQueue: priorityqueue.New(name, func(o *priorityqueue.Opts[T]) { o.RateLimiter = backoff[T]() }),
		keyOf:         keyOf, size: size, slots: slots{free: size}, freeSlot: map[T]func(){}, namespaces: map[string]*namespaceQueue[T]{},
	}
}

func (q *fairQueue[T]) Get() (item T, shutdown bool) {
	item, _, shutdown = q.GetWithPriority()
	return item, shutdown
}

func (q *fairQueue[T]) GetWithPriority() (item T, priority int, shutdown bool) {
	q.slots.take()
	for {
		item, priority, shutdown = q.PriorityQueue.GetWithPriority()
		if shutdown {
			q.slots.give()
			return item, priority, true
		}
		if q.startOrSetAside(item, priority) {
			return item, priority, false
		}
	}
}

func (q *fairQueue[T]) startOrSetAside(item T, priority int) (started bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	name := q.namespaceOf(item)
	namespace := q.namespaces[name]
	if namespace == nil {
		namespace = &namespaceQueue[T]{isWaiting: sets.New[waitingItem[T]]()}
		q.namespaces[name] = namespace
	}
	if namespace.running >= q.size {
		if entry := (waitingItem[T]{item, priority}); !namespace.isWaiting.Has(entry) {
			at := sort.Search(len(namespace.waiting), func(i int) bool { return namespace.waiting[i].priority < priority })
			namespace.waiting = slices.Insert(namespace.waiting, at, entry)
			namespace.isWaiting.Insert(entry)
		}
		q.PriorityQueue.Done(item)
		return false
	}
	namespace.running++
	slow := time.AfterFunc(slowAfter, q.slots.give)
	q.freeSlot[item] = func() {
		if slow.Stop() {
			q.slots.give()
		}
	}
	return true
}

func (q *fairQueue[T]) Done(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	name := q.namespaceOf(item)
	namespace := q.namespaces[name]
	namespace.running--
	room := min(q.size-namespace.running, len(namespace.waiting))
	for _, entry := range namespace.waiting[:room] {
		q.AddWithOpts(priorityqueue.AddOpts{Priority: &entry.priority}, entry.item)
		namespace.isWaiting.Delete(entry)
	}
	namespace.waiting = namespace.waiting[room:]
	if namespace.running == 0 && len(namespace.waiting) == 0 {
		delete(q.namespaces, name)
	}
	q.freeSlot[item]()
	delete(q.freeSlot, item)
	q.PriorityQueue.Done(item)
}

func (q *fairQueue[T]) namespaceOf(item T) string {
	key := q.keyOf(item)
	return cmp.Or(key.Namespace, "/"+key.Name)
}
