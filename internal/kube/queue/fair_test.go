package queue

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

const testSlots = 4

// workers run a pass for each key. Those in the namespace "fast" take a millisecond, and all others hang for 10 s.
type workers struct {
	queue priorityqueue.PriorityQueue[types.NamespacedName]

	mu      sync.Mutex
	started []types.NamespacedName
}

func startWorkers(t *testing.T) *workers {
	w := &workers{queue: NewFair("", testSlots, func(key types.NamespacedName) types.NamespacedName { return key })}
	var running sync.WaitGroup
	for range testSlots * WorkersPerSlot {
		running.Go(func() {
			for key, done := w.queue.Get(); !done; key, done = w.queue.Get() {
				w.mu.Lock()
				w.started = append(w.started, key)
				w.mu.Unlock()
				if time.Sleep(time.Millisecond); key.Namespace != "fast" {
					time.Sleep(10 * time.Second)
				}
				w.queue.Done(key)
			}
		})
	}
	t.Cleanup(func() {
		w.queue.ShutDown()
		running.Wait()
	})
	return w
}

func (w *workers) add(priority Priority, namespace, prefix string, count int) {
	for i := range count {
		key := types.NamespacedName{Namespace: namespace, Name: fmt.Sprint(prefix, i)}
		w.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority))}, key)
	}
	synctest.Wait()
}

// position waits, and then says how many passes started before the one for a name, and how many in all.
func (w *workers) position(wait time.Duration, name string) (before, all int) {
	time.Sleep(wait)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.IndexFunc(w.started, func(key types.NamespacedName) bool { return key.Name == name }), len(w.started)
}

func TestPassesThatHangDelayOnlyTheirNamespace(t *testing.T) {
	for name, namespaces := range map[string]int{"one namespace": 1, "many": 5} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := startWorkers(t)
				for i := range namespaces {
					w.add(Normal, fmt.Sprint("slow-", i), "s", 64)
				}
				w.add(Normal, "fast", "other", 1)
				if before, _ := w.position(2*time.Second, "other0"); before != namespaces*testSlots {
					t.Errorf("another namespace's pass is at %d, want %d", before, namespaces*testSlots)
				}
				w.add(Live, "slow-0", "live", 1)
				if before, _ := w.position(10*time.Second, "live0"); before < 0 {
					t.Error("a live change waits behind its namespace's backlog")
				}
				if _, all := w.position(time.Hour, ""); all != namespaces*64+2 {
					t.Errorf("%d passes ran, want %d", all, namespaces*64+2)
				}
			})
		})
	}
}

func TestALiveChangeOvertakesABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWorkers(t)
		w.add(Normal, "fast", "s", 300)
		w.add(Live, "fast", "live", 1)
		if before, all := w.position(time.Second, "live0"); before < testSlots || before >= 2*testSlots || all != 301 {
			t.Errorf("the live change is at %d of %d", before, all)
		}
	})
}
