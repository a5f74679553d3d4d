package outbox

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

const (
	resolveInterval = 5 * time.Second
	resolveTimeout  = 4 * time.Second
)

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// resolver follows load balancers' hostnames in the background, so that slow
// DNS delays no Service. A failed lookup keeps the last answer, and is reported if the next fails too.
type resolver struct {
	lookup  lookupFunc
	changed func(...types.NamespacedName)
	wake    chan struct{}

	mu        sync.Mutex
	hostnames map[types.NamespacedName][]string
	answers   map[string][]netip.Addr
	inFlight  map[string]bool
	failures  map[string]lookupFailure
}

// lookupFailure counts a hostname's failed lookups in a row, and says why the last one failed.
type lookupFailure struct {
	count int
	why   string
}

// reported returns why, or "" for a single failure.
func (f lookupFailure) reported() string {
	if f.count < 2 {
		return ""
	}
	return f.why
}

// describeLookupError gives one cause the same words each time. The error itself may name a port.
func describeLookupError(err error) string {
	dnsErr, ok := errors.AsType[*net.DNSError](err)
	switch {
	case ok && dnsErr.IsNotFound:
		return "no such host"
	case ok && dnsErr.IsTimeout:
		return "no answer in time"
	}
	return "the DNS server failed"
}

func newResolver(lookup lookupFunc, changed func(...types.NamespacedName)) *resolver {
	return &resolver{
		lookup: lookup, changed: changed, wake: make(chan struct{}, 1),
		hostnames: map[types.NamespacedName][]string{}, answers: map[string][]netip.Addr{}, inFlight: map[string]bool{},
		failures: map[string]lookupFailure{},
	}
}

// addresses sets the hostnames that a Service needs, and returns the answers so far.
func (r *resolver) addresses(key types.NamespacedName, hostnames []string) map[string][]netip.Addr {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(hostnames) == 0 {
		delete(r.hostnames, key)
		return nil
	}
	if !slices.Equal(r.hostnames[key], hostnames) {
		r.hostnames[key] = hostnames
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
	answers := map[string][]netip.Addr{}
	for _, hostname := range hostnames {
		if answer, ok := r.answers[hostname]; ok {
			answers[hostname] = answer
		}
	}
	return answers
}

// problems says which of a Service's hostnames do not resolve.
func (r *resolver) problems(key types.NamespacedName) (problems []model.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, hostname := range r.hostnames[key] {
		if why := r.failures[hostname].reported(); why != "" {
			problems = append(problems, model.Waiting(v1alpha1.ReasonLookupFailed,
				"the load balancer's hostname %s does not resolve (%s), so the addresses last published stay; check its DNS record", hostname, why))
		}
	}
	return problems
}

// Start implements manager.Runnable.
func (r *resolver) Start(ctx context.Context) error {
	var lookups sync.WaitGroup
	defer lookups.Wait()
	ticker := time.NewTicker(resolveInterval)
	defer ticker.Stop()
	for {
		refresh := false
		select {
		case <-ctx.Done():
			return nil
		case <-r.wake:
		case <-ticker.C:
			refresh = true
		}
		for _, hostname := range r.toResolve(refresh) {
			lookups.Go(func() { r.resolve(ctx, hostname) })
		}
	}
}

// toResolve returns the hostnames that have no answer yet or, for a refresh, all that are in use.
func (r *resolver) toResolve(refresh bool) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var toResolve []string
	used := map[string]bool{}
	for _, hostnames := range r.hostnames {
		for _, hostname := range hostnames {
			used[hostname] = true
			if _, answered := r.answers[hostname]; !r.inFlight[hostname] && (refresh || !answered) {
				r.inFlight[hostname] = true
				toResolve = append(toResolve, hostname)
			}
		}
	}
	maps.DeleteFunc(r.answers, func(hostname string, _ []netip.Addr) bool { return !used[hostname] })
	maps.DeleteFunc(r.failures, func(hostname string, _ lookupFailure) bool { return !used[hostname] })
	return toResolve
}

func (r *resolver) resolve(ctx context.Context, hostname string) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	// The trailing dot makes the name absolute, so that the Pod's DNS search path is not tried.
	answer, err := r.lookup(ctx, "ip", strings.TrimSuffix(hostname, ".")+".")
	slices.SortFunc(answer, netip.Addr.Compare)

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.inFlight, hostname)
	failure, before := r.failures[hostname], r.answers[hostname]
	if err != nil {
		r.failures[hostname] = lookupFailure{count: failure.count + 1, why: describeLookupError(err)}
	} else {
		r.answers[hostname] = answer
		delete(r.failures, hostname)
	}
	if slices.Equal(before, r.answers[hostname]) && failure.reported() == r.failures[hostname].reported() {
		return
	}
	for key, hostnames := range r.hostnames {
		if slices.Contains(hostnames, hostname) {
			r.changed(key)
		}
	}
}
