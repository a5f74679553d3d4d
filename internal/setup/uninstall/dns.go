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
	if c.MCSCRDs {
		if err == nil {
			err = server.CheckWorksWithoutMCS()
		}
		if err != nil {
			return nil, fmt.Errorf("the MCS CRDs must stay, since CoreDNS would not start without them if it has a multicluster line: %w. "+
				"Leave out --mcs-crds, and delete them with kubectl once no Corefile has that line (docs/dns.md)", err)
		}
	}
	// CoreDNS needs its role for as long as its Corefile has that line, which cannot be ruled out for one that has moved.
	if server == nil || server.Multicluster() && !server.Marked() {
		return nil, nil
	}
	name := client.MatchingFields{"metadata.name": coredns.Role}
	bindings, bindingsErr := cleanup.DeleteAll(ctx, c.Client, []client.Object{&rbacv1.ClusterRoleBinding{}}, madeByCLI, name)
	roles, rolesErr := cleanup.DeleteAll(ctx, c.Client, []client.Object{&rbacv1.ClusterRole{}}, madeByCLI, name)
	// With only the role left, an earlier run may have ended before CoreDNS had rolled out.
	if server.Marked() || len(roles) > 0 {
		actions = append(actions,
			cleanup.Action{Description: "the lines for " + coredns.Zone + " in the Corefile", Do: func(ctx context.Context) error {
				return coredns.Disable(ctx, c.Client, c.Log, true)
			}})
	}
	return slices.Concat(actions, bindings, roles), errors.Join(bindingsErr, rolesErr)
}
