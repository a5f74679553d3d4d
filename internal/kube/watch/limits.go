package watch

import (
	"context"
	"fmt"
	"sync"

	apiwatch "k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
)

// Limits bound what is cached of a cluster. The zero value is no limit, and a zero field is none on that.
type Limits struct {
	Objects int64
	// MiB is the memory that the objects take.
	MiB int64
}

// TooLargeError means that a cluster has passed a limit.
type TooLargeError struct{ what string }

func (e TooLargeError) Error() string { return "the cluster " + e.what }

// ledger counts the objects of a cache as they arrive, before any queue or store has them. Past a limit, it ends the
// cache. A nil ledger counts nothing.
type ledger struct {
	limits Limits
	end    context.CancelCauseFunc

	mu    sync.Mutex
	sizes map[string]map[client.ObjectKey]int64
	// objects and bytes are the totals of all kinds.
	objects, bytes int64
}

func newLedger(limits Limits, end context.CancelCauseFunc) *ledger {
	if limits == (Limits{}) {
		return nil
	}
	return &ledger{limits: limits, end: end, sizes: map[string]map[client.ObjectKey]int64{}}
}

// reset forgets a kind whose list is starting over.
func (l *ledger) reset(kind kube.Kind) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, size := range l.sizes[kind.Name()] {
		l.objects, l.bytes = l.objects-1, l.bytes-size
	}
	l.sizes[kind.Name()] = map[client.ObjectKey]int64{}
}

// record counts an event, and returns the size of its object.
func (l *ledger) record(kind kube.Kind, event apiwatch.EventType, object client.Object) (size int64, err error) {
	if l == nil {
		return 0, nil
	}
	size, key := model.SizeOf(object), client.ObjectKeyFromObject(object)
	if event == apiwatch.Bookmark {
		return size, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	sizes := l.sizes[kind.Name()]
	if old, found := sizes[key]; found {
		l.objects, l.bytes = l.objects-1, l.bytes-old
		delete(sizes, key)
	}
	if event != apiwatch.Deleted {
		l.objects, l.bytes, sizes[key] = l.objects+1, l.bytes+size, size
	}
	switch {
	case l.limits.Objects > 0 && l.objects > l.limits.Objects:
		err = TooLargeError{fmt.Sprintf("has more than the limit of %d objects to watch", l.limits.Objects)}
	case l.limits.MiB > 0 && l.bytes > l.limits.MiB<<20:
		err = TooLargeError{fmt.Sprintf("has more than the limit of %d MiB of objects to watch", l.limits.MiB)}
	default:
		return size, nil
	}
	l.end(err)
	return size, err
}

// recordListed counts an item of a list. A list holds each one, even of a name that it has had before.
func (l *ledger) recordListed(kind kube.Kind, object client.Object) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	_, repeated := l.sizes[kind.Name()][client.ObjectKeyFromObject(object)]
	l.mu.Unlock()
	if repeated {
		return fmt.Errorf("its list of %s has one name twice", kind.Plural())
	}
	_, err := l.record(kind, apiwatch.Added, object)
	return err
}
