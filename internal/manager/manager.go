// Package manager runs every feature in one manager.
package manager

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	apps "patchbay.dev/patchbay/internal/feature/apps/controller"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/controller"
	lattice "patchbay.dev/patchbay/internal/feature/lattice/controller"
	ports "patchbay.dev/patchbay/internal/feature/ports/controller"
	virtual "patchbay.dev/patchbay/internal/feature/virtual/controller"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/kube/settings"
	"patchbay.dev/patchbay/internal/version"
)

var features = []feature.Register{clusterset.Register, virtual.Register, apps.Register, ports.Register, lattice.Register}

// Options are the controller's flags.
type Options struct {
	LeaderElect    bool
	MetricsAddress string
	ProbeAddress   string
	PprofAddress   string
	// DNSServer, as HOST:PORT, resolves load balancers' hostnames in place of the system's resolver.
	DNSServer string
}

// Run runs the controller until ctx ends or leadership is lost.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS, cluster.UserAgent = -1, "patchbay/"+version.String()
	watches := &feature.Watches{}
	mgr, err := newManager(cluster, watches, options)
	if err != nil {
		return err
	}
	env := feature.Env{
		Manager:  mgr,
		Remotes:  remote.NewPool(ctx),
		Events:   report.NewEvents(mgr.GetClient(), mgr.GetAPIReader()),
		Watches:  watches,
		Resolver: resolver(options.DNSServer),
	}
	if env.Settings, err = settings.Load(ctx, mgr.GetAPIReader()); err != nil {
		return err
	}
	if err := errors.Join(mgr.Add(env.Remotes), addProbes(mgr), feature.Index(ctx, mgr.GetFieldIndexer())); err != nil {
		return err
	}
	for _, register := range features {
		if err := register(ctx, env); err != nil {
			return fmt.Errorf("setting up (are the CRDs of this release installed?): %w", err)
		}
	}
	log.FromContext(ctx).Info("starting", "cluster", env.Settings.ClusterName, "version", version.String())
	return mgr.Start(ctx)
}

func newManager(cluster *rest.Config, watches *feature.Watches, options Options) (manager.Manager, error) {
	isApp, err := labels.Parse(v1alpha1.LabelApp)
	if err != nil {
		return nil, err
	}
	system := map[string]cache.Config{v1alpha1.SystemNamespace: {}}
	return manager.New(cluster, manager.Options{
		Scheme: kube.Scheme,
		Client: client.Options{FieldOwner: v1alpha1.Manager},
		Cache: cache.Options{
			NewInformer:                 watches.NewInformer,
			ReaderFailOnMissingInformer: true,
			DefaultTransform:            cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Service{}:            {Transform: kube.KeepApplies},
				&discoveryv1.EndpointSlice{}: {Transform: kube.KeepApplies},
				&corev1.Node{}:               {Transform: kube.SlimNode},
				&corev1.Secret{}:             {Namespaces: system, Field: fields.OneTermNotEqualSelector("type", "helm.sh/release.v1")},
				&corev1.ServiceAccount{}:     {Namespaces: system},
				&rbacv1.RoleBinding{}:        {Field: fields.OneTermEqualSelector("metadata.name", v1alpha1.OutboxReaderRole)},
				&appsv1.Deployment{}:         {Label: isApp},
				&appsv1.StatefulSet{}:        {Label: isApp},
				&appsv1.DaemonSet{}:          {Label: isApp},
			},
		},
		Controller:             config.Controller{EnableWarmup: new(true), UsePriorityQueue: new(true), CacheSyncTimeout: 10 * time.Minute},
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress: options.ProbeAddress,
		PprofBindAddress:       options.PprofAddress,

		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              "patchbay",
		LeaderElectionNamespace:       v1alpha1.SystemNamespace,
		LeaderElectionReleaseOnCancel: true,
		// A standby takes over from a crashed leader within 20 s: before peers, at
		// the default staleAfter of 30 s, would move traffic.
		LeaseDuration:           new(15 * time.Second),
		RenewDeadline:           new(10 * time.Second),
		RetryPeriod:             new(time.Second),
		GracefulShutdownTimeout: new(10 * time.Second),
	})
}

func resolver(server string) *net.Resolver {
	if server == "" {
		return net.DefaultResolver
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, server)
	}}
}

// addProbes makes a replica ready once its local caches have synced, whether or
// not it leads, and whatever its peers are doing.
func addProbes(mgr manager.Manager) error {
	ready := &readiness{}
	return errors.Join(mgr.Add(ready), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", ready.check))
}

// readiness relies on the manager starting its caches before other runnables.
type readiness struct{ synced atomic.Bool }

func (r *readiness) Start(context.Context) error {
	r.synced.Store(true)
	return nil
}

func (r *readiness) NeedLeaderElection() bool { return false }

func (r *readiness) check(*http.Request) error {
	if !r.synced.Load() {
		return errors.New("the caches have not synced")
	}
	return nil
}
