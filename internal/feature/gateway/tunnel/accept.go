package tunnel

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"patchbay.dev/patchbay/internal/model/identity"
)

// acceptPause follows a failed accept, which most often means that the process is out of files.
const acceptPause = 100 * time.Millisecond

// Listen accepts links in the background, from those whose names are allowed, until the pool or the listener is closed.
func (p *Pool) Listen(listener net.Listener, allowed func(identity.Name) bool) {
	p.running.Go(func() {
		defer context.AfterFunc(p.ctx, func() { _ = listener.Close() })()
		var strangers strangers
		AcceptEach(listener, func(raw net.Conn) {
			strangers.add(raw)
			p.running.Go(func() {
				defer context.AfterFunc(p.ctx, func() { _ = raw.Close() })()
				link, err := p.party.accept(p.ctx, raw, allowed)
				strangers.remove(raw)
				if err != nil || p.admit(link) != nil {
					_ = raw.Close()
				}
			})
		})
	})
}

// AcceptEach calls accepted, which must not block, for each connection until the listener is closed.
func AcceptEach(listener net.Listener, accepted func(net.Conn)) {
	for {
		switch conn, err := listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptPause)
		default:
			accepted(conn)
		}
	}
}

// admit greets a party that has proved who it is, and adds the link if the party still wants it.
func (p *Pool) admit(l *Link) error {
	p.mu.Lock()
	full := len(p.links[l.Route])+p.admitting[l.Route] >= maxLinks
	p.admitting[l.Route]++
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.admitting[l.Route]--
	}()
	if full {
		p.party.Refused(l.Remote.Cluster, TooManyLinks)
		return TooManyLinks
	}
	if err := l.greet(); err != nil {
		return err
	}
	if err := l.awaitHello(); err != nil {
		return err
	}
	return p.add(l)
}

// strangers are the connections that are shaking hands. When there are too many the oldest goes, not the newest, so that
// those who connect and say nothing cannot keep a peer out.
type strangers struct {
	mu    sync.Mutex
	conns []net.Conn
}

func (s *strangers) add(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns) == maxHandshakes {
		_ = s.conns[0].Close()
		s.conns = slices.Delete(s.conns, 0, 1)
	}
	s.conns = append(s.conns, conn)
}

func (s *strangers) remove(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns = slices.DeleteFunc(s.conns, func(other net.Conn) bool { return other == conn })
}
