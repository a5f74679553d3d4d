package controller

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// keyTimes is a set of keys that knows how long each has been in it.
type keyTimes struct {
	mu    sync.Mutex
	since map[types.NamespacedName]time.Time
}

func (k *keyTimes) add(key types.NamespacedName) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.since == nil {
		k.since = map[types.NamespacedName]time.Time{}
	}
	if _, ok := k.since[key]; !ok {
		k.since[key] = time.Now()
	}
}

func (k *keyTimes) age(key types.NamespacedName) time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	if since, ok := k.since[key]; ok {
		return time.Since(since)
	}
	return 0
}

func (k *keyTimes) remove(key types.NamespacedName) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.since, key)
}

func (k *keyTimes) keys() []types.NamespacedName {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Keys(k.since))
}
