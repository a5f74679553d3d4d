package queue

import "sync"

// slots is a semaphore that serves the latest waiter first. That way the same few workers do
// all the work until some are slow, and the others' stacks never grow.
type slots struct {
	mu      sync.Mutex
	free    int
	waiters []chan struct{}
}

func (s *slots) take() {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return
	}
	turn := make(chan struct{})
	s.waiters = append(s.waiters, turn)
	s.mu.Unlock()
	<-turn
}

func (s *slots) give() {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.waiters) - 1
	if last < 0 {
		s.free++
		return
	}
	close(s.waiters[last])
	s.waiters = s.waiters[:last]
}
