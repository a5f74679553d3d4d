package controller

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/gateway/derive"
	"patchbay.dev/patchbay/internal/feature/gateway/inputs"
	"patchbay.dev/patchbay/internal/feature/gateway/tunnel"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/identity"
)

const (
	// unheardAfter is how long a replica may be out of reach before that is reported.
	unheardAfter   = 10 * time.Second
	followPause    = 100 * time.Millisecond
	maxReportBytes = 4 << 20
)

// replicas keeps a link with each of the gateway's Pods, and follows its reports. The gateway cannot write to the cluster.
type replicas struct {
	cache          client.Reader
	route          tunnel.Route
	podsOnLoopback bool
	pool           *tunnel.Pool
	credential     atomic.Pointer[identity.Credential]
	// changed is told of each new report, and when a replica has been given up on.
	changed func()

	mu     sync.Mutex
	byName map[string]*replica
}

// replica is guarded by replicas.mu.
type replica struct {
	address string
	stop    context.CancelFunc
	// report is nil while there is no connection, which has been so since lostAt.
	report *derive.Report
	lostAt time.Time
}

func newReplicas(env feature.Env, changed func()) *replicas {
	r := &replicas{
		cache: env.Client, podsOnLoopback: env.PodsOnLoopback, changed: changed, byName: map[string]*replica{},
		route: tunnel.Route{Remote: identity.Name{Role: identity.Gateway, Cluster: env.Settings.ClusterName}, Asking: true, Lane: tunnel.Outbox},
	}
	self := tunnel.Replica{ID: rand.Text()}
	r.pool = tunnel.NewPool(&tunnel.Party{
		Credential: r.credential.Load, Resolver: env.Resolver, Describe: func() tunnel.Replica { return self },
		Authorities: func(tunnel.Route) []*x509.Certificate { return r.credential.Load().Authorities },
	})
	return r
}

// NeedLeaderElection returns false, since a standby has links too.
func (r *replicas) NeedLeaderElection() bool { return false }

// Start closes the links when ctx ends. It implements manager.Runnable.
func (r *replicas) Start(ctx context.Context) error {
	<-ctx.Done()
	r.follow(nil)
	r.pool.Close()
	return nil
}

// configure is a pass that writes nothing.
func (r *replicas) configure(ctx context.Context, _ client.ObjectKey) report.Outcome {
	credential, credentialErr := inputs.Credential(ctx, r.cache, identity.Controller, r.credential.Load())
	found, replicasErr := inputs.Replicas(ctx, r.cache)
	if err := errors.Join(credentialErr, replicasErr); err != nil {
		return report.Outcome{Err: err}
	}
	r.credential.Store(credential)
	addresses := map[string]string{}
	var dials []tunnel.Dial
	for _, replica := range found {
		addresses[replica.Name] = replica.LocalAddress(r.podsOnLoopback)
		dials = append(dials, tunnel.Dial{Route: r.route, Address: addresses[replica.Name], Each: 1})
	}
	r.pool.SetDials(dials)
	r.follow(addresses)
	return report.Outcome{}
}

// follow starts and stops the readers of reports, given each replica's address.
func (r *replicas) follow(addresses map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, known := range r.byName {
		if addresses[name] != known.address {
			known.stop()
			delete(r.byName, name)
		}
	}
	for name, address := range addresses {
		if r.byName[name] == nil {
			ctx, stop := context.WithCancel(context.Background())
			r.byName[name] = &replica{address: address, stop: stop, lostAt: time.Now()}
			go r.keepReading(ctx, r.byName[name])
		}
	}
}

func (r *replicas) keepReading(ctx context.Context, from *replica) {
	for {
		changed := r.pool.Changed()
		for _, link := range r.pool.Links(r.route) {
			if link.Address == from.address {
				r.readReports(ctx, link, from)
				r.setReport(from, nil)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
			time.Sleep(followPause)
		case <-time.After(time.Second):
			r.changed() // it may be time to give up on the replica
		}
	}
}

// readReports returns when the stream ends, whatever the cause. A lasting one shows as the error of a dial.
func (r *replicas) readReports(ctx context.Context, link *tunnel.Link, from *replica) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://gateway"+derive.ReportPath, http.NoBody)
	if err != nil {
		return
	}
	response, err := link.RoundTrip(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxReportBytes)
	for lines.Scan() {
		var next derive.Report
		if json.Unmarshal(lines.Bytes(), &next) != nil {
			return
		}
		r.setReport(from, &next)
	}
}

func (r *replicas) setReport(from *replica, next *derive.Report) {
	r.mu.Lock()
	same := reflect.DeepEqual(from.report, next)
	if !same {
		from.report, from.lostAt = next, time.Now()
	}
	r.mu.Unlock()
	if !same {
		r.changed()
	}
}

// reports returns derive.Inputs' Reports and Unheard.
func (r *replicas) reports() (map[string]derive.Report, map[string]model.Problem) {
	_, failing := r.pool.States()
	r.mu.Lock()
	defer r.mu.Unlock()
	heard, unheard := map[string]derive.Report{}, map[string]model.Problem{}
	for name, known := range r.byName {
		if dial := (tunnel.Dial{Route: r.route, Address: known.address, Each: 1}); known.report != nil {
			heard[name] = *known.report
		} else if time.Since(known.lostAt) > unheardAfter {
			unheard[name] = tunnel.Diagnose(dial, failing[dial])
		}
	}
	return heard, unheard
}
