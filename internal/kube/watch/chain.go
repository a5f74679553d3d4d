package watch

import (
	"errors"
	"sync"

	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// ErrEnded means that the API server or the network ended a watch. By itself, that is no sign of a lasting fault.
var ErrEnded = errors.New("the watch was ended")

// chain decides whether an informer's last list can still be trusted.
//
// A stream is open from before the list, and each new stream is accepted before the
// old one is stopped. A restore would end one of them. So while no stream has ended by
// itself, the server is still the one that was listed, however long any request took.
type chain struct {
	watcher *Watcher
	kind    string

	mu sync.Mutex
	// last is the newest stream, or nil if the chain is broken or has not begun.
	last apiwatch.Interface
	// lost is true from a break until a new list is in the store and is being watched.
	lost bool
}

func (c *chain) state() (last apiwatch.Interface, lost bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last, c.lost
}

// begin drops the chain and, unless first is nil, starts a new one.
func (c *chain) begin(first apiwatch.Interface) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setLast(first)
}

// extend adds a stream that was opened while previous was the last. It reports false if previous has ended meanwhile.
func (c *chain) extend(previous, next apiwatch.Interface) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last != previous {
		next.Stop()
		return false
	}
	c.setLast(next)
	if c.lost {
		c.lost = false
		c.watcher.markRecovered(c.kind)
	}
	return true
}

// awaitEnd drops a stream's events, and breaks the chain if the stream ends before it has a successor.
func (c *chain) awaitEnd(stream apiwatch.Interface) {
	for event := range stream.ResultChan() {
		if event.Type == apiwatch.Error {
			break
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last == stream {
		c.breakLocked(ErrEnded)
	}
}

func (c *chain) markBroken(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.breakLocked(cause)
}

func (c *chain) breakLocked(cause error) {
	c.setLast(nil)
	if !c.lost {
		c.lost = true
		c.watcher.markLost(c.kind, cause)
	}
}

// setLast stops the stream that it replaces. It must be called with mu held.
func (c *chain) setLast(next apiwatch.Interface) {
	if c.last != nil {
		c.last.Stop()
	}
	c.last = next
}
