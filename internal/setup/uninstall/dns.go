package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/setup/cleanup"
	"patchbay.dev/patchbay/internal/setup/coredns"
)

func findCoreDNS(ctx context.Context, c cleanup.Cluster) ([]cleanup.Action, error) {
	var actions []cleanup.Action
	server, err := coredns.Inspect(ctx, c.Client)
	if err != nil && !errors.Is(err, coredns.ErrAbsent) {
		return nil, err
	}
	if err == nil && server.Multicluster() && !server.Marked() {
		if c.MCSCRDs {
			return nil, fmt.Errorf("the Corefile has a multicluster line that Patchbay did not add, and CoreDNS would not start "+
				"without the MCS CRDs: take %s out of it first (docs/dns.md), or leave out --mcs-crds", coredns.Zone)
		}
		// CoreDNS needs its role for as long as the Corefile has that line.
		return nil, nil
	}
	name := client.MatchingFields{"metadata.name": coredns.Role}
	bindings, bindingsErr := cleanup.DeleteAll(ctx, c.Client, []client.Object{&rbacv1.ClusterRoleBinding{}}, madeByCLI, name)
	roles, rolesErr := cleanup.DeleteAll(ctx, c.Client, []client.Object{&rbacv1.ClusterRole{}}, madeByCLI, name)
	// With only the role left, an earlier run may have ended before CoreDNS had rolled out.
	if server != nil && (server.Marked() || len(roles) > 0) {
		actions = append(actions,
			cleanup.Action{Description: "the lines for " + coredns.Zone + " in the Corefile", Do: func(ctx context.Context) error {
				return coredns.Disable(ctx, c.Client, c.Log, true)
			}})
	}
	return slices.Concat(actions, bindings, roles), errors.Join(bindingsErr, rolesErr)
}
